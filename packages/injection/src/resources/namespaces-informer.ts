import {
  isForbidden,
  KeelsonError,
  resourceName,
  type Change,
  type Frozen,
  type Index,
  type Informer,
  type Kind,
  type KubeObject,
  type ListQuery,
  type ObjectKey,
} from '@keelson/kube';
import { combineLatest, distinctUntilChanged, map, merge, type Observable } from 'rxjs';
import type { SharedInformer } from './recording-informer.js';

type Member = Informer<KubeObject>;
type Status = Member['status'];

/** In a namespace that does not exist there is no Role either, so the server answers 403. */
export const lacksAccess = ({ status }: Member): boolean => 'error' in status && isForbidden(status.error);

/** One cache over several namespaces, made of an informer for each. One that the program may not read is left out. */
export class NamespacesInformer implements SharedInformer<KubeObject> {
  readonly kind: Kind;
  readonly name: string;
  readonly selector: string | undefined;
  /** In the order of their namespaces, which keeps lists sorted. */
  readonly #members: ReadonlyMap<string, Member>;

  constructor(kind: Kind, members: ReadonlyMap<string, Member>) {
    const sorted = [...members].toSorted(([a], [b]) => (a < b ? -1 : 1));
    const [namespace, first] = sorted[0] ?? [];
    this.kind = kind;
    this.name = first?.name.replace(` in ${namespace}`, ` in ${sorted.map(([name]) => name).join()}`) ?? '';
    this.selector = first?.selector;
    this.#members = new Map(sorted);
  }

  get changes(): Observable<Change<KubeObject>> {
    return merge(...this.#all.map(({ changes }) => changes));
  }

  get problems(): Observable<Error> {
    return merge(...this.#all.map(({ problems }) => problems));
  }

  /** That of the namespace which is worst off. */
  get status(): Status {
    const readable = this.#all.filter((member) => !lacksAccess(member));
    const all = (readable.length > 0 ? readable : this.#all).map(({ status }) => status);
    return all.find(({ phase }) => phase !== 'current') ?? all[0] ?? { phase: 'stopped' };
  }

  get statuses(): Observable<Status> {
    return combineLatest(this.#all.map(({ statuses }) => statuses)).pipe(
      map(() => this.status),
      distinctUntilChanged(),
    );
  }

  get served(): boolean {
    return this.#synced.every(({ served }) => served);
  }

  get size(): number {
    return this.#all.reduce((sum, { size }) => sum + size, 0);
  }

  /** Resolves once every namespace has synced or has answered 403. It rejects if all have answered that. */
  async start(onForbidden: (error: unknown) => void): Promise<void> {
    const refusals: unknown[] = [];
    const tolerate = (error: unknown): unknown => (isForbidden(error) ? refusals.push(error) : Promise.reject(error));
    await Promise.all(this.#all.map((member) => member.start().catch(tolerate)));
    if (refusals.length === this.#members.size) throw refusals[0];
    for (const error of refusals) onForbidden(error);
  }

  get(key: ObjectKey): Frozen<KubeObject> | undefined {
    if (!key.namespace)
      throw new KeelsonError(`Cannot get ${resourceName(this.kind)} "${key.name}" without a namespace.`);
    // During its first list, a namespace can tell that an object exists, but not that it does not.
    return this.#members.get(key.namespace)?.get(key) ?? this.#memberFor(key.namespace).get(key);
  }

  list(query: ListQuery = {}): Frozen<KubeObject>[] {
    return query.namespace
      ? this.#memberFor(query.namespace).list(query)
      : this.#all.flatMap((member) => member.list(query));
  }

  *values(): Iterable<Frozen<KubeObject>> {
    for (const member of this.#all) yield* member.values();
  }

  addIndex(index: Index<KubeObject>): void {
    for (const member of this.#all) member.addIndex(index);
  }

  byIndex(index: Index<KubeObject>, value: string): Frozen<KubeObject>[] {
    return this.#all.flatMap((member) => member.byIndex(index, value));
  }

  hasSeen(resourceVersion: string, namespace?: string): boolean {
    if (namespace) return !!this.#members.get(namespace)?.hasSeen(resourceVersion);
    return this.#all.every((member) => lacksAccess(member) || member.hasSeen(resourceVersion));
  }

  covers(namespace: string | undefined): boolean {
    const member = namespace && this.#members.get(namespace);
    return !namespace || (!!member && member.status.phase !== 'syncing');
  }

  exists(key: ObjectKey, signal: AbortSignal): Promise<boolean> {
    return this.#memberFor(key.namespace ?? '').exists(key, signal);
  }

  get #all(): Member[] {
    return [...this.#members.values()];
  }

  get #synced(): Member[] {
    return this.#all.filter(({ status }) => status.phase !== 'syncing');
  }

  /** It throws where an empty result would only look as if nothing were there. */
  #memberFor(namespace: string): Member {
    const member = this.#members.get(namespace);
    if (!member) {
      throw new KeelsonError(
        `Namespace "${namespace}" is outside the cache of ${this.name}. Widen its scope to read there.`,
      );
    }
    if (this.covers(namespace)) return member;
    throw new KeelsonError(
      `Cannot yet read ${member.name}. Check that the namespace exists, and has the program's Role.`,
    );
  }
}
