import { BehaviorSubject, Subject, takeWhile, type Observable } from 'rxjs';
import { isNotFound, KeelsonError, KindNotServedError, messageOf } from '../api/errors.js';
import { jsonEqual } from '../json/values.js';
import { isSecretKind, resourceName, type Kind } from '../api/kind.js';
import { TimeSlicer } from '../time/time-slicer.js';
import { formatKey, type Frozen, type KubeObject, type ObjectKey } from '../api/object.js';
import { formatScope, resourcePath } from '../api/paths.js';
import { reportIfSecret } from '../api/seen-secrets.js';
import { assertSelector, formatFields, formatSelector } from '../api/selector.js';
import { Expectations } from './expectations.js';
import { ingest, type InformerOptions } from './ingest.js';
import { Reflector } from './reflector.js';
import { ListWatch, type InformerContext } from './list-watch.js';
import { needsOperator, type InformerStatus } from './status.js';
import { SimilarObjects } from './similar-objects.js';
import { Store, type Index, type ListQuery } from './store.js';
import { ConsistencyChecker } from './consistency-checker.js';

/** One change of a cache. `object` is the object now and `old` the one before; an add and a delete have only one. */
export type Change<T> =
  | { readonly type: 'added'; readonly object: Frozen<T>; readonly old?: undefined }
  | { readonly type: 'updated'; readonly object: Frozen<T>; readonly old: Frozen<T> }
  | { readonly type: 'deleted'; readonly object?: undefined; readonly old: Frozen<T> };

type Cached = Frozen<KubeObject>;

const ROLLED_BACK = "The API server's resourceVersion has gone back, as after a restore of etcd. Listing again.";

/** A read-only copy of the objects of one kind and scope, kept current by a watch. */
export class Informer<T extends KubeObject> {
  readonly kind: Kind;
  /** The kind and scope, for messages. */
  readonly name: string;
  /** @internal The selectors that an object can come to match, or cease to. To the cache, it then appears or is deleted. */
  readonly selector: string | undefined;
  /** @internal */
  readonly expectations: Expectations;
  /** @internal */
  readonly consistency: ConsistencyChecker;
  readonly #listWatch: ListWatch;
  readonly #base: InformerContext;
  readonly #options: InformerOptions<KubeObject>;
  readonly #changes = new Subject<Change<KubeObject>>();
  readonly #statuses = new BehaviorSubject<InformerStatus>({ phase: 'syncing' });
  readonly #problems = new Subject<Error>();
  readonly #store = new Store((object, error) => this.#reportProblem('index', object, error));
  readonly #reflector: Reflector;
  #running: Promise<void> | undefined;
  /** During a relist, the cached objects that the list has not yet returned. */
  #unlisted: Set<Cached> | undefined;
  readonly #similar = new SimilarObjects();
  #served = true;

  /** @internal */
  constructor(base: InformerContext, kind: Kind, options: InformerOptions<KubeObject>) {
    const scope = kind.namespaced ? options : { ...options, namespace: undefined };
    // A scope that no request can express must fail here, or it would be retried for ever.
    resourcePath(kind, { namespace: scope.namespace }, {});
    this.kind = kind;
    this.name = resourceName(kind) + formatScope(scope);
    this.#base = base;
    this.#options = scope;
    const mutable = Object.entries(scope.fields ?? {}).filter(([path]) => !path.startsWith('metadata.name'));
    this.selector =
      [formatSelector(scope.selector), formatFields(Object.fromEntries(mutable))].filter(Boolean).join() || undefined;
    const listWatch = (this.#listWatch = new ListWatch(base, kind, scope));
    this.#reflector = new Reflector(base, listWatch, {
      beginList: () => this.#beginList(),
      endList: (version) => this.#endList(version, 'current'),
      put: (object) => this.#put(object),
      remove: ({ metadata }) => {
        this.consistency.delivered(metadata);
        this.#remove(this.#store.get(metadata));
      },
      advance: (version) => this.expectations.advance(version),
      connected: () => this.#setPhase('current'),
      resumed: (after) => {
        this.consistency.request(after);
        void this.consistency.verified();
      },
      failed: (error) => this.#failed(error),
    });
    const cached = (key: ObjectKey): Cached | undefined => this.#store.get(key);
    this.expectations = new Expectations({ scope, clock: base.clock, reflector: this.#reflector, cached });
    this.consistency = new ConsistencyChecker({
      ...base,
      listWatch,
      store: this.#store,
      reflector: this.#reflector,
      expectations: this.expectations,
      started: () => !!this.#running,
      served: () => this.#served,
      rolledBack: () => void this.#failed(new KeelsonError(ROLLED_BACK)),
    });
  }

  /** Emits each change, just after the cache has stored it. A relist emits none for objects that did not change. */
  get changes(): Observable<Change<T>> {
    return this.#changes.asObservable() as Observable<Change<T>>;
  }

  get status(): InformerStatus {
    return this.#statuses.value;
  }

  /** The status now, and each later one, up to `stopped`. */
  get statuses(): Observable<InformerStatus> {
    return this.#statuses.pipe(takeWhile(({ phase }) => phase !== 'stopped', true));
  }

  /** Emits an error for each object on which a transform or an index threw. */
  get problems(): Observable<Error> {
    return this.#problems.asObservable();
  }

  /**
   * False from when an optional kind is found `absent` until it has been listed, even while the informer is `stale`.
   * @internal
   */
  get served(): boolean {
    return this.#served;
  }

  get size(): number {
    return this.#store.size;
  }

  /** The cached object, or `undefined` if there is none. */
  get(key: ObjectKey): Frozen<T> | undefined {
    if (this.kind.namespaced && !key.namespace) {
      throw new KeelsonError(`Cannot get ${resourceName(this.kind)} "${key.name}" without a namespace.`);
    }
    this.#assertCovers(key.namespace);
    const found = this.#store.get(this.kind.namespaced ? key : { name: key.name });
    reportIfSecret(this.kind, found);
    return found as Frozen<T> | undefined;
  }

  /** Sorted by namespace and name. */
  list({ namespace, selector }: ListQuery = {}): Frozen<T>[] {
    this.#assertCovers(namespace);
    if (selector) assertSelector(selector);
    return this.#returned(this.#store.list({ namespace: this.kind.namespaced ? namespace : undefined, selector }));
  }

  /** @internal Every object, in no order. */
  values(): Iterable<Frozen<KubeObject>> {
    return this.#store.values();
  }

  /** Keeps an index from now on. The function's identity is the index's name, so define it once. */
  addIndex(index: Index<T>): void {
    this.#store.addIndex(index);
  }

  /** Sorted by namespace and name. */
  byIndex(index: Index<T>, value: string): Frozen<T>[] {
    return this.#returned(this.#store.byIndex(index, value));
  }

  /**
   * Begins to watch, if it has not yet, and resolves once the cache has synced. It rejects on a failure that needs an
   * operator, such as a 403, but goes on trying until it is stopped.
   */
  start(): Promise<void> {
    if (this.status.phase !== 'stopped') this.#running ??= this.#reflector.run();
    let subscription: { unsubscribe(): void } | undefined;
    return new Promise<void>((resolve, reject) => {
      subscription = this.#statuses.subscribe((status) => {
        if (status.phase === 'stopped') reject(new KeelsonError(`The informer of ${this.name} has been stopped.`));
        else if (status.phase !== 'syncing') resolve();
        else if (status.error && needsOperator(status.error)) reject(status.error);
      });
    }).finally(() => subscription?.unsubscribe());
  }

  /** Ends the watch. */
  async stop(): Promise<void> {
    this.#reflector.stop();
    this.consistency.close();
    this.expectations.close();
    this.#changes.complete();
    this.#problems.complete();
    this.#setPhase('stopped');
    await this.#running;
  }

  /** Whether the cache has received every change up to a resourceVersion of its kind, in one namespace or in all. */
  hasSeen(resourceVersion: string, namespace?: string): boolean {
    return this.covers(namespace) && this.expectations.hasSeen(resourceVersion);
  }

  /** @internal Whether the server has an object, even if the selectors leave it out. */
  exists(key: ObjectKey, signal: AbortSignal): Promise<boolean> {
    return this.#listWatch.exists(key, signal);
  }

  /** Whether reads in a namespace can be answered. Without one, a read is about the whole cache. */
  covers(namespace: string | undefined): boolean {
    const watched = this.#options.namespace;
    return !watched || !namespace || namespace === watched;
  }

  /** Reports Secrets on each read, since the redactor's memory is bounded and may have dropped an old one. */
  #returned(objects: Cached[]): Frozen<T>[] {
    if (isSecretKind(this.kind)) for (const object of objects) reportIfSecret(this.kind, object);
    return objects as Frozen<T>[];
  }

  /** A read outside the watched namespace throws, since an empty result would look as if nothing were there. */
  #assertCovers(namespace: string | undefined): void {
    if (!this.covers(namespace)) {
      throw new KeelsonError(
        `Namespace "${namespace}" is outside the cache of ${this.name}. Widen its scope to read there.`,
      );
    }
  }

  #beginList(): void {
    this.expectations.listBegan();
    this.consistency.listBegan();
    this.#unlisted = this.#store.size > 0 ? new Set(this.#store.values()) : undefined;
  }

  async #endList(version: string | undefined, phase: 'current' | 'absent'): Promise<void> {
    const slicer = new TimeSlicer(this.#base.clock);
    for (const object of this.#unlisted ?? []) {
      this.#remove(object);
      if (slicer.expired) await slicer.yield();
    }
    this.#unlisted = undefined;
    this.#served = phase === 'current';
    this.expectations.listEnded(version);
    this.consistency.listEnded();
    this.#setPhase(phase);
  }

  #put(received: KubeObject): void {
    this.consistency.delivered(received.metadata);
    let old = this.#store.get(received.metadata);
    if (old) this.#unlisted?.delete(old);
    if (old && old.metadata.uid !== received.metadata.uid) old = this.#remove(old);

    const { name, namespace } = received.metadata;
    reportIfSecret(this.kind, received);
    let object: Cached;
    try {
      object = ingest<KubeObject>(this.kind, this.#options, received, old ?? this.#similar.find(received, this.#store));
    } catch (error) {
      // The last good version stays: dropping it would look like a deletion.
      return this.#reportProblem('transform', { metadata: { name, namespace } }, error);
    }
    // An equal resourceVersion is no proof: a CRD's new default changes what is read, and a restored etcd reuses versions.
    if (old && old.metadata.resourceVersion === object.metadata.resourceVersion && jsonEqual(old, object)) return;
    this.#store.set(object);
    if (!old) this.#similar.add(object);
    this.#changes.next(old ? { type: 'updated', object, old } : { type: 'added', object });
  }

  #remove(old: Cached | undefined): undefined {
    if (!old) return;
    this.#unlisted?.delete(old);
    this.#store.delete(old);
    this.#changes.next({ type: 'deleted', old });
  }

  async #failed(cause: unknown): Promise<void> {
    if (isNotFound(cause) && this.#options.optional) {
      this.#beginList();
      return await this.#endList(undefined, 'absent');
    }
    let error = cause instanceof Error ? cause : new Error(String(cause));
    if (isNotFound(cause)) error = new KindNotServedError(this.kind, { cause });
    const { status } = this;
    if (status.phase === 'stopped') return;
    // No write need wait for a cache that has never synced: nobody reads it, and its next list includes them all.
    if (status.phase === 'syncing') this.expectations.releaseAll();
    const since = status.phase === 'stale' ? status.since : this.#base.clock.monotonic();
    this.#statuses.next(status.phase === 'syncing' ? { phase: 'syncing', error } : { phase: 'stale', error, since });
  }

  #setPhase(phase: 'current' | 'absent' | 'stopped'): void {
    if (this.status.phase !== phase && this.status.phase !== 'stopped') this.#statuses.next({ phase });
  }

  #reportProblem(what: string, { metadata }: { readonly metadata: ObjectKey }, cause: unknown): void {
    // A parser's message can quote the value that it failed on.
    const why = isSecretKind(this.kind) ? 'not shown for a Secret' : messageOf(cause);
    this.#problems.next(new KeelsonError(`The ${what} of ${this.name} threw on ${formatKey(metadata)}: ${why}`));
  }
}
