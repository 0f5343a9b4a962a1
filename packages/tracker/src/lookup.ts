import {
  cluster,
  currentRun,
  informerPool,
  permissionsFor,
  settings,
  sharedToken,
  type Injected,
  type Resource,
  type Token,
  type WatchedObject,
  type WatchOptions,
} from '@keelson/injection';
import {
  abortable,
  isForbidden,
  KeelsonError,
  resourceName,
  type Frozen,
  type Kind,
  type KindName,
  type KubeObject,
  type ListQuery,
  type ObjectKey,
} from '@keelson/kube';
import type { Duck, Reference } from './duck.js';
import { TrackedLister, type Indexes, type ReadOptions, type TrackOptions } from './lister.js';
import { onDemand, type CacheOptions, type CacheView } from './on-demand.js';
import { failureOf } from './dependency-source.js';
import { tracker } from './tracker.js';
import { watchMerger, type WatchMerger } from './watch-merger.js';

type InNamespace = Pick<ListQuery, 'namespace'>;

/**
 * Tracked reads that start their own watch. `Where` is what a read must say besides the name: nothing for a kind, and
 * `apiVersion` and `kind` for a duck type.
 *
 * A read rejects if the kind is missing, forbidden or slow. The key then runs again once it can be read.
 */
export interface Lookup<T extends KubeObject, IndexName extends string = never, Where = unknown> {
  /** One object, or `undefined`. The key runs again when that changes. */
  get<Part = Frozen<T>>(key: Where & ObjectKey, options?: ReadOptions<T, Part>): Promise<Part | undefined>;
  /** Sorted by namespace and name. */
  list<Part = Frozen<T>>(query: Where & ListQuery, options?: ReadOptions<T, Part>): Promise<Part[]>;
  /** Searches one namespace. For that it watches every object of the kind in the namespace. */
  byIndex<Part = Frozen<T>>(
    where: Where & InNamespace,
    index: IndexName,
    value: string,
    options?: ReadOptions<T, Part>,
  ): Promise<Part[]>;
  /** Depends on objects without reading them. Later runs need not repeat it: the dependency lasts for `leaseMs`. */
  track(target: Where & (ObjectKey | ListQuery), options: TrackOptions): Promise<void>;
}

export interface DuckLookup<T extends KubeObject, IndexName extends string = never> extends Lookup<
  T,
  IndexName,
  KindName
> {
  /** The objects that a reference names, by name or by selector. */
  find<Part = Frozen<T>>(reference: Reference, options?: ReadOptions<T, Part>): Promise<Part[]>;
  /** The kind's resource name and scope, from discovery. */
  kindOf(name: KindName): Promise<Kind<T>>;
}

export interface LookupOptions<T extends KubeObject, View extends KubeObject, Name extends string> extends Pick<
  WatchOptions<T, View>,
  'metadataOnly' | 'transform' | 'keepManagedFields' | 'cluster'
> {
  /**
   * By default each name and each selector has its own watch, which holds nothing else. `namespace` shares one watch
   * among all reads in a namespace: better when most of its objects are read, or thousands are. Past 100
   * namespaces, one watch of all takes their place if it is allowed and needs less memory.
   */
  readonly watch?: 'exact' | 'namespace';
  readonly indexes?: Indexes<NoInfer<View>, Name>;
}

export interface DuckKinds {
  /** The kinds that references may name. RBAC rules are made for these. */
  readonly kinds: readonly Resource[];
  /** Also read any other kind that an operator has granted. */
  readonly otherKinds?: boolean;
}

type AnyOptions = LookupOptions<KubeObject, KubeObject, string> & Partial<DuckKinds>;
/** What any of a lookup's reads may ask for. */
type LookupQuery = Partial<KindName> & ListQuery & { readonly name?: string | undefined };

/** A reference names a kind that the controller did not declare. */
export class UndeclaredKindError extends KeelsonError {}

const needs = { run: currentRun, tracker, onDemand, informerPool, settings, cluster };
type LookupContext = Injected<typeof needs> & { readonly merger: WatchMerger; readonly view: CacheView };

class TrackedLookup implements DuckLookup<KubeObject, string> {
  readonly #given: LookupContext;
  readonly #of: Kind | Duck;
  readonly #options: AnyOptions;

  constructor(given: LookupContext, of: Kind | Duck, options: AnyOptions) {
    this.#given = given;
    this.#of = of;
    this.#options = options;
  }

  /** The object that a reference names, or `undefined`. The key runs again when that changes. */
  get<Part>(key: ObjectKey, options?: ReadOptions<KubeObject, Part>): Promise<Part | undefined> {
    return this.#read(key, (cache) => cache.get(key, options));
  }

  list<Part>(query: ListQuery, options?: ReadOptions<KubeObject, Part>): Promise<Part[]> {
    return this.#inEachNamespace(query, (one) =>
      this.#read({ ...one, name: undefined }, (cache) => cache.list(one, options)),
    );
  }

  byIndex<Part>(
    where: InNamespace,
    index: string,
    value: string,
    options?: ReadOptions<KubeObject, Part>,
  ): Promise<Part[]> {
    return this.#inEachNamespace(where, (one) =>
      this.#read({ ...one, name: undefined, selector: undefined }, (cache, isShared) =>
        cache.byIndexIn(isShared ? one.namespace : undefined, index, value, options),
      ),
    );
  }

  async track(target: ObjectKey | ListQuery, options: TrackOptions): Promise<void> {
    await this.#inEachNamespace(target, (one) => this.#read(one, (cache) => [cache.track(one, options)]));
  }

  async find<Part>(reference: Reference, options?: ReadOptions<KubeObject, Part>): Promise<Part[]> {
    const { apiVersion, kind, name, selector } = reference;
    if ((name === undefined) === (selector === undefined)) {
      throw new KeelsonError(
        `A reference to ${kind} in ${apiVersion} needs either a name or a selector, and not both.`,
      );
    }
    if (name === undefined) return await this.list(reference, options);
    const found = await this.get({ ...reference, name }, options);
    return found === undefined ? [] : [found];
  }

  async kindOf({ apiVersion, kind }: Partial<KindName>): Promise<Kind> {
    if (!('duck' in this.#of)) return this.#of;
    if (!apiVersion || !kind)
      throw new KeelsonError(`A reference to a ${this.#of.duck} needs an apiVersion and a kind.`);
    const found = await this.#given.onDemand.kind(this.#given.run, this.#given.cluster, { apiVersion, kind });
    const { kinds = [], otherKinds } = this.#options;
    if (otherKinds || kinds.some((declared) => resourceName(declared) === resourceName(found))) return found;
    throw new UndeclaredKindError(
      `${resourceName(found)} is not among the ${this.#of.duck} kinds that this controller reads: ${kinds.map(resourceName).join(', ')}.`,
    );
  }

  /** A query that names no namespace is about those that the program watches. One that it may not read is left out. */
  async #inEachNamespace<Query extends LookupQuery, R>(query: Query, read: (one: Query) => Promise<R[]>): Promise<R[]> {
    const { namespaces = [] } = this.#given.settings;
    if (
      query.namespace ||
      query.name !== undefined ||
      namespaces.length < 2 ||
      !(await this.kindOf(query)).namespaced
    ) {
      return await read(query);
    }
    const refusals: unknown[] = [];
    const tolerate = (error: unknown): R[] => {
      if (!isForbidden(error) || refusals.push(error) === namespaces.length) throw error;
      return [];
    };
    return (
      await Promise.all(namespaces.toSorted().map((namespace) => read({ ...query, namespace }).catch(tolerate)))
    ).flat();
  }

  /** The scope of the informer that `informer(kind)` would read a namespace from. */
  #watchedNamespace(namespace: string | undefined): string | undefined {
    const { namespaces } = this.#given.settings;
    return namespaces?.find((watched) => watched === namespace) ?? namespaces?.[0];
  }

  async #read<R>(target: LookupQuery, read: (cache: TrackedLister, isShared: boolean) => R): Promise<R> {
    const { run, cluster: from, informerPool: pool, settings: given, merger, view } = this.#given;
    const { indexes, watch } = this.#options;
    const kind = await this.kindOf(target);
    if (watch === 'namespace' && kind.namespaced && target.namespace && !given.namespaces) {
      const merging = merger.beforeWatch(kind, target.namespace);
      // The run keeps its worker while it waits. Otherwise every queued key would start, and together use more memory.
      if (merging) await abortable(merging, run.signal);
    }
    // If the process already has an informer for the whole kind, the read uses it and starts no watch.
    const whole = { ...view, namespace: kind.namespaced ? this.#watchedNamespace(target.namespace) : undefined };
    const shared = merger.isMerging(kind) ? undefined : pool.find(from, kind, whole);
    // If that informer is failing, RBAC may still allow a watch of one namespace or one name.
    const options =
      shared?.covers(target.namespace) && !failureOf(shared.status)
        ? whole
        : { ...view, ...this.#scopeOf(kind, target) };
    return await this.#given.onDemand.read(run, from, kind, options, (informer) =>
      read(new TrackedLister(run, this.#given.tracker, informer, indexes), kind.namespaced && options === whole),
    );
  }

  #scopeOf(kind: Kind, { namespace, name, selector }: LookupQuery): CacheOptions {
    if (kind.namespaced && !namespace && name !== undefined) {
      throw new KeelsonError(`Cannot get ${resourceName(kind)} "${name}" without a namespace.`);
    }
    const scope = { namespace: kind.namespaced ? namespace || this.#watchedNamespace(namespace) : undefined };
    if (this.#options.watch === 'namespace') return scope;
    return name === undefined ? { ...scope, selector } : { ...scope, fields: { 'metadata.name': name } };
  }
}

/**
 * Asynchronous tracked reads, which watch only what is asked for, and only while some key depends on it.
 *
 * @example
 * ```ts
 * // With `inject: { secrets: lookup(Secret) }`:
 * const login = await secrets.get({ namespace, name: 'login' });
 * ```
 */
export function lookup<T extends KubeObject>(kind: Kind<T>): Token<Lookup<T>>;
export function lookup<
  T extends KubeObject,
  Of,
  Only extends boolean = false,
  View extends KubeObject = WatchedObject<T, Only>,
  Name extends string = never,
>(
  of: Of & (Kind<T> | Duck<T>),
  options: LookupOptions<WatchedObject<T, Only>, View, Name> & { readonly metadataOnly?: Only } & (Of extends Duck
      ? DuckKinds
      : unknown),
): Token<Of extends Duck ? DuckLookup<View, Name> : Lookup<View, Name>>;
export function lookup(of: Kind | Duck, options: AnyOptions = {}): Token<Lookup<KubeObject, string, KindName>> {
  const kinds = 'duck' in of ? (options.kinds ?? []) : [of];
  const where = options.cluster ? ` of ${options.cluster.name}` : '';
  const { metadataOnly, transform, keepManagedFields, cluster: from = cluster } = options;
  const view = { metadataOnly, transform, keepManagedFields };
  const merger = watchMerger(from, view);
  const key = [
    kinds.map((kind) => `${resourceName(kind)}/${kind.version}`),
    merger,
    Object.entries(options.indexes ?? {}),
    options.watch,
    options.otherKinds,
  ];
  return sharedToken(`lookup(${'duck' in of ? of.duck : resourceName(of)}${where})`, key, {
    scope: 'run',
    inject: { ...needs, cluster: from, merger },
    create: (given) => new TrackedLookup({ ...given, view }, of, options),
    declares: kinds.flatMap((kind) => permissionsFor(kind, ['list', 'watch'], options)),
  });
}
