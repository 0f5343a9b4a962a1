import { causeOf, type Dependant, type Cause, type SharedInformer } from '@keelson/injection';
import {
  formatKey,
  formatSelector,
  jsonEqual,
  KindNotServedError,
  MultiMap,
  SelectorIndex,
  type Change,
  type Frozen,
  type Index,
  type KubeObject,
  type LabelSelector,
} from '@keelson/kube';
import { pairwise } from 'rxjs';

/** What a tracked read asked for. */
export type TrackedQuery =
  | { readonly by: 'name'; readonly key: string }
  | { readonly by: 'selector'; readonly namespace: string | undefined; readonly selector: LabelSelector }
  /** `label` describes the query to people. It leaves out a `value` that may be secret. */
  | { readonly by: 'index'; readonly index: Index<KubeObject>; readonly value: string; readonly label: string }
  /** Whether a kind can be read at all. For a configuration store, which holds one value, it is that value. */
  | { readonly by: 'availability' };

export type Select = (object: Frozen<KubeObject>) => unknown;

/** One query that one key of one controller has made. The key is enqueued when the answer changes. */
export interface Dependency {
  readonly dependant: Dependant;
  readonly key: string;
  readonly source: DependencySource;
  readonly query: TrackedQuery;
  /** The `select` functions of the reads. It is `undefined` if any read took whole objects. */
  selects: readonly Select[] | undefined;
  /** Whether the key's current run has made this query. */
  readInThisRun: boolean;
  /** Set for a dependency made by `track`. It cancels the timer that drops the dependency. */
  cancelLease: (() => void) | undefined;
}

function selectionChanged({ selects }: Dependency, { old, object }: Change<KubeObject>): boolean {
  if (!selects || !old || !object) return true;
  try {
    return selects.some((select) => !jsonEqual(select(old), select(object)));
  } catch {
    // The key is enqueued, so that its run meets the same error and reports it.
    return true;
  }
}

/** The error that prevents reads of a cache, if any. A stale cache can be read, unless its kind is no longer served. */
export function failureOf(status: SharedInformer<KubeObject>['status']): Error | undefined {
  if (status.phase === 'syncing') return status.error;
  return status.phase === 'stale' && status.error instanceof KindNotServedError ? status.error : undefined;
}

/**
 * Something that keys can depend on: an informer's cache, a configuration store, or a kind that is not served yet.
 * Dependencies are indexed by their query, so the cost of a change grows only with the dependencies that it concerns.
 */
export class DependencySource {
  static #count = 0;
  readonly id = ++DependencySource.#count;
  readonly name: string;
  /** The queue's lane for the keys that it enqueues. It is `slow` if one change may concern every key. */
  readonly lane: 'fast' | 'slow';
  /** Absent unless the source is an informer. */
  readonly cache: SharedInformer<KubeObject> | undefined;
  readonly #byName = new MultiMap<string, Dependency>();
  readonly #bySelector = new SelectorIndex<Dependency>();
  readonly #byIndex = new Map<Index<KubeObject>, MultiMap<string, Dependency>>();
  readonly #byAvailability = new Set<Dependency>();
  #users = 0;
  /** Called when `inUse` changes. */
  onUseChanged: (() => void) | undefined;

  constructor(name: string, lane: DependencySource['lane'] = 'fast', cache?: SharedInformer<KubeObject>) {
    this.name = name;
    this.cache = cache;
    this.lane = lane;
    cache?.changes.subscribe((change) => this.changed(change));
    cache?.statuses.pipe(pairwise()).subscribe(([before, now]) => {
      if (now.phase === 'current' || now.phase === 'absent') this.availabilityChanged();
      // When an API version stops being served, its objects become unreadable without any delete event.
      else if (now.phase === 'stale' && failureOf(now) && !failureOf(before)) this.enqueueReaders();
    });
  }

  /** The kind of its objects, or its name if it has none. */
  get kind(): string {
    return this.cache?.kind.kind ?? this.name;
  }

  /** Whether a key depends on it, or a `retain` has not been released. */
  get inUse(): boolean {
    return this.#users > 0;
  }

  retain(): void {
    if (this.#users++ === 0) this.onUseChanged?.();
  }

  release(): void {
    if (--this.#users === 0) this.onUseChanged?.();
  }

  /** Numbers the index functions that its dependencies use. */
  indexId(index: Index<KubeObject>): number {
    this.#tableOf(index);
    return [...this.#byIndex.keys()].indexOf(index);
  }

  add(dependency: Dependency): void {
    const { query } = dependency;
    this.retain();
    if (query.by === 'name') this.#byName.add(query.key, dependency);
    else if (query.by === 'selector') this.#bySelector.set(dependency, query.selector, query.namespace);
    else if (query.by === 'availability') this.#byAvailability.add(dependency);
    else this.#tableOf(query.index).add(query.value, dependency);
  }

  delete(dependency: Dependency): void {
    const { query } = dependency;
    if (query.by === 'name') this.#byName.delete(query.key, dependency);
    else if (query.by === 'selector') this.#bySelector.delete(dependency);
    else if (query.by === 'availability') this.#byAvailability.delete(dependency);
    else this.#tableOf(query.index).delete(query.value, dependency);
    this.release();
  }

  /** Enqueues the keys that depend on its availability. */
  availabilityChanged(): void {
    this.#enqueue(this.#byAvailability);
  }

  /** Enqueues every key that has read objects from it. */
  enqueueReaders(): void {
    for (const table of [this.#byName, this.#bySelector, ...this.#byIndex.values()]) this.#enqueue(table.values());
  }

  /** Enqueues the keys whose query the object has entered or left, and those whose selected part of it has changed. */
  changed(change: Change<KubeObject>): void {
    if (!this.inUse) return;
    const left = this.matching(change.old);
    const now = [...this.matching(change.object)];
    const enteredOrChanged = now.filter((one) => !left.delete(one) || selectionChanged(one, change));
    this.#enqueue([...enteredOrChanged, ...left], causeOf('dependency', change, this.cache?.selector));
  }

  /** The dependencies that a change of this object concerns. */
  matching(object: Frozen<KubeObject> | undefined): Set<Dependency> {
    if (!object) return new Set();
    const found = new Set(this.#byName.get(formatKey(object.metadata)));
    for (const dependency of this.#bySelector.matching(object.metadata)) found.add(dependency);
    for (const [index, table] of this.#byIndex) {
      try {
        for (const value of [index(object) ?? []].flat()) for (const one of table.get(value)) found.add(one);
      } catch {
        // The informer leaves an object out of an index that throws on it, and logs the error.
      }
    }
    return found;
  }

  /** The dependencies that ask for an object by its key, whether it exists or not. */
  naming(key: string): ReadonlySet<Dependency> {
    return this.#byName.get(key);
  }

  /** A query in words. */
  describe(query: TrackedQuery): string {
    if (query.by === 'name') return query.key;
    if (query.by === 'index') return `index ${query.label}`;
    if (query.by === 'availability') return this.lane === 'slow' ? 'its value' : 'whether it can be read';
    return (formatSelector(query.selector) || 'all') + (query.namespace ? ` in ${query.namespace}` : '');
  }

  #tableOf(index: Index<KubeObject>): MultiMap<string, Dependency> {
    const table = this.#byIndex.get(index) ?? new MultiMap();
    this.#byIndex.set(index, table);
    return table;
  }

  #enqueue(dependencies: Iterable<Dependency>, cause: Cause = { type: 'source', source: this.name }): void {
    for (const { dependant, key } of dependencies) dependant.enqueue(key, cause, this.lane);
  }
}
