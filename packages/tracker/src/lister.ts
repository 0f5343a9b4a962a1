import {
  currentRun,
  informer,
  redactor,
  sharedToken,
  type Run,
  type SharedInformer,
  type Token,
  type WatchedObject,
  type WatchOptions,
} from '@keelson/injection';
import {
  formatKey,
  isSecretKind,
  KeelsonError,
  ownValue,
  thaw,
  type Frozen,
  type Index,
  type Kind,
  type KubeObject,
  type LabelSelector,
  type ListQuery,
  type ObjectKey,
} from '@keelson/kube';
import type { TrackedQuery, Select, DependencySource } from './dependency-source.js';
import { tracker, type Tracker } from './tracker.js';

export interface ReadOptions<T, Part> {
  /**
   * Narrows the read to the part that matters. That part is what you get, and only a change of it runs the key again.
   * It must be JSON, and depend on the object alone.
   */
  readonly select?: (object: Frozen<T>) => Part;
  /** `false` reads without depending on the answer. */
  readonly track?: boolean;
}

export interface TrackOptions {
  readonly leaseMs: number;
}

export type Indexes<T, Name extends string> = Readonly<Record<Name, Index<T>>>;

/** Reads of a cache that make the key being reconciled run again when their answer changes, even from "none". */
export interface Lister<T extends KubeObject, IndexName extends string = never> {
  /** The cached object, or `undefined`. The key runs again when it appears, changes or goes. */
  get<Part = Frozen<T>>(key: ObjectKey, options?: ReadOptions<T, Part>): Part | undefined;
  /** Sorted by namespace and name. */
  list<Part = Frozen<T>>(query?: ListQuery, options?: ReadOptions<T, Part>): Part[];
  /** The objects that have this value in one of the `indexes` that the token declares. */
  byIndex<Part = Frozen<T>>(index: IndexName, value: string, options?: ReadOptions<T, Part>): Part[];
  /** Depends on objects without reading them. Later runs need not repeat it: the dependency lasts for `leaseMs`. */
  track(target: ObjectKey | ListQuery, options: TrackOptions): void;
  /** False while the cluster does not serve an optional kind. Asking is a tracked read too. */
  isServed(): boolean;
}

type AnyRead = ReadOptions<KubeObject, unknown>;

const namespacedIndexes = new WeakMap<Index<KubeObject>, Index<KubeObject>>();

/** The same index, with each value as `namespace/value`. It is memoized, because informers identify an index by its function. */
function byNamespace(index: Index<KubeObject>): Index<KubeObject> {
  const namespaced: Index<KubeObject> =
    namespacedIndexes.get(index) ??
    ((object): string[] => [index(object) ?? []].flat().map((value) => `${object.metadata.namespace}/${value}`));
  namespacedIndexes.set(index, namespaced);
  return namespaced;
}

export class TrackedLister implements Lister<KubeObject, string> {
  readonly #run: Run;
  readonly #tracker: Tracker;
  readonly #cache: SharedInformer<KubeObject>;
  readonly #source: DependencySource;
  readonly #indexes: Indexes<KubeObject, string> | undefined;

  constructor(run: Run, tracking: Tracker, cache: SharedInformer<KubeObject>, indexes?: Indexes<KubeObject, string>) {
    this.#run = run;
    this.#tracker = tracking;
    this.#cache = cache;
    this.#source = tracking.sourceOf(cache);
    this.#indexes = indexes;
  }

  get<Part>(key: ObjectKey, options?: ReadOptions<KubeObject, Part>): Part | undefined {
    this.#record(this.#byName(key), options);
    const object = this.#cache.get(key);
    this.#run.recordFound(this.#cache.kind, object);
    return object && options?.select ? options.select(object) : (object as Part | undefined);
  }

  list<Part>(query: ListQuery = {}, options?: ReadOptions<KubeObject, Part>): Part[] {
    this.#record(this.#bySelector(query), options);
    return this.#selected(this.#cache.list(query), options);
  }

  byIndex<Part>(name: string, value: string, options?: ReadOptions<KubeObject, Part>): Part[] {
    return this.byIndexIn(undefined, name, value, options);
  }

  /** With a namespace, it neither finds nor depends on the objects of any other. */
  byIndexIn<Part>(
    namespace: string | undefined,
    name: string,
    value: string,
    options?: ReadOptions<KubeObject, Part>,
  ): Part[] {
    const declared = ownValue(this.#indexes, name);
    if (!declared)
      throw new KeelsonError(`${this.#cache.name} has no index "${name}". Declare it in the token's "indexes".`);
    const [index, key] = namespace ? [byNamespace(declared), `${namespace}/${value}`] : [declared, value];
    const open = !this.#run.sawSecret && !isSecretKind(this.#cache.kind);
    this.#record(
      { by: 'index', index, value: key, label: `${name}=${open ? redactor.redact(value) : '(not shown)'}` },
      options,
    );
    return this.#selected(this.#cache.byIndex(index, key), options);
  }

  track(target: ObjectKey | ListQuery, { leaseMs }: TrackOptions): void {
    this.#run.assertActive();
    if (!(leaseMs > 0)) throw new KeelsonError(`Cannot track for ${leaseMs} ms. Give a "leaseMs" above 0.`);
    // A reference by selector may have `name: undefined`.
    const named = 'name' in target && target.name !== undefined;
    // These reads throw if the target is outside the cache's scope, where no change would ever enqueue the key.
    if (named) this.#cache.get(target);
    else if (!this.#cache.covers(target.namespace)) this.#cache.list(target);
    this.#tracker.lease(this.#run, this.#source, named ? this.#byName(target) : this.#bySelector(target), leaseMs);
  }

  isServed(): boolean {
    this.#record({ by: 'availability' }, undefined);
    return this.#cache.served;
  }

  #byName(key: ObjectKey): TrackedQuery {
    return { by: 'name', key: this.#cache.kind.namespaced ? formatKey(key) : key.name };
  }

  #bySelector({ namespace, selector = {} }: ListQuery): TrackedQuery {
    // The selector is copied because it is often part of the reconciled object, which `reconcile` may modify.
    const copy = thaw<LabelSelector>(selector);
    return { by: 'selector', namespace: this.#cache.kind.namespaced ? namespace : undefined, selector: copy };
  }

  #record(query: TrackedQuery, options: AnyRead | undefined): void {
    this.#run.assertActive();
    if (options?.track !== false)
      this.#tracker.record(this.#run, this.#source, query, options?.select as Select | undefined);
    else this.#run.recordRead({ kind: this.#source.kind, query: this.#source.describe(query), how: 'untracked' });
  }

  #selected<Part>(objects: Frozen<KubeObject>[], options: ReadOptions<KubeObject, Part> | undefined): Part[] {
    this.#run.recordFound(this.#cache.kind, objects);
    const select = options?.select;
    return select ? objects.map((object) => select(object)) : (objects as Part[]);
  }
}

export type ListerOptions<T extends KubeObject, View extends KubeObject, Name extends string> = WatchOptions<
  T,
  View
> & {
  readonly indexes?: Indexes<NoInfer<View>, Name>;
};

/**
 * Synchronous tracked reads of a kind, which is watched from start-up.
 *
 * @example
 * ```ts
 * // With `inject: { maps: lister(ConfigMap) }`:
 * const theme = maps.get({ namespace, name: 'theme' });
 * ```
 */
export function lister<
  T extends KubeObject,
  Only extends boolean = false,
  View extends KubeObject = WatchedObject<T, Only>,
  Name extends string = never,
>(
  kind: Kind<T>,
  options?: ListerOptions<WatchedObject<T, Only>, View, Name> & { readonly metadataOnly?: Only },
): Token<Lister<View, Name>>;
export function lister(
  kind: Kind,
  options: ListerOptions<KubeObject, KubeObject, string> = {},
): Token<Lister<KubeObject, string>> {
  const { indexes, ...watch } = options;
  const shared = informer(kind, watch);
  const key = [shared, Object.entries(indexes ?? {})];
  // Indexes are added before the informer starts, so that they are built as objects arrive and never all at once.
  const indexed = sharedToken('', ['indexed', key], {
    inject: { cache: shared },
    create: ({ cache }) => {
      for (const index of Object.values(indexes ?? {})) cache.addIndex(index);
      return cache;
    },
  });
  return sharedToken(shared.name.replace('informer', 'lister'), key, {
    scope: 'run',
    inject: { run: currentRun, tracker, indexed },
    create: (given) => new TrackedLister(given.run, given.tracker, given.indexed, indexes),
  });
}
