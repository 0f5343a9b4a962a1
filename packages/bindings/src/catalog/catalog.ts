import { token, type SharedInformer, type Token } from '@keelson/injection';
import { abortable, SelectorIndex, type Frozen, type KindName, type KubeObject } from '@keelson/kube';
import { flag } from '@keelson/runtime';
import { firstValueFrom, skipWhile, Subject, type Observable } from 'rxjs';
import { bindingId, type RecordedBinding } from '../bind/index.js';
import { groupKind } from '../bind/shape.js';
import { policy, type Policy } from '../policy/policy.js';
import type { CatalogEntry } from './catalog-entry.js';
import { Shapes } from './shapes.js';
import { RefCountedSet } from './ref-counted-set.js';

/** Where the bindings of one kind come from. */
export interface BindingSource {
  readonly informer: SharedInformer<KubeObject>;
  /** While this says false, the kind is like one of another program. Call `refresh` when it changes. */
  isOn?(this: void): boolean;
  entryOf(this: void, binding: Frozen<KubeObject>): CatalogEntry;
  /** Asks the API server. */
  list(this: void, namespace: string): Promise<KubeObject[]>;
}

export interface KindInNamespace {
  readonly namespace: string;
  readonly kind: KindName;
}

const indexScope = (namespace: string, kind: KindName): string => `${namespace}/${groupKind(kind)}`;
const isOn = (source: BindingSource | undefined): boolean => !!source && (source.isOn?.() ?? true);
const kindPart = (id: string): string => id.slice(0, id.indexOf('/') + 1);

/** The bindings of every kind in the process. Finding those of a workload does not depend on how many there are. */
export class Catalog {
  readonly shapes = new Shapes();
  /** Whether a workload's labels, and those of its namespace, let it be bound. */
  admits: Policy['admits'] = () => true;
  readonly #sources = new Map<string, BindingSource>();
  readonly #entries = new Map<string, CatalogEntry>();
  /** A subject that has a name is in a scope of its own, with a selector that matches everything. */
  readonly #bySubject = new SelectorIndex<CatalogEntry>();
  readonly #boundKinds = new RefCountedSet<KindInNamespace>();
  readonly #boundKindChanges = new Subject<void>();
  readonly #releasedKinds = new Subject<KindInNamespace>();

  /** Whether bindings take over what the original controllers left in workloads. */
  readonly adopt: boolean;

  constructor(adopt = false) {
    this.adopt = adopt;
  }

  /** The kinds that the bindings of each namespace bind, or must still unbind. */
  get boundKinds(): KindInNamespace[] {
    return this.#boundKinds.values();
  }

  get boundKindChanges(): Observable<void> {
    return this.#boundKindChanges.asObservable();
  }

  /** Emits when a binding is deleted, or no longer binds a kind of workload. */
  get releasedKinds(): Observable<KindInNamespace> {
    return this.#releasedKinds.asObservable();
  }

  /** Call it before the informer starts. */
  follow(source: BindingSource): void {
    const { informer, entryOf } = source;
    this.#sources.set(bindingId(informer.kind, ''), source);
    informer.changes.subscribe(({ object, old }) => {
      const { namespace, name } = (object ?? old).metadata;
      this.#replace(
        `${namespace}/${bindingId(informer.kind, name)}`,
        object && isOn(source) ? entryOf(object) : undefined,
      );
    });
  }

  /** Makes the entry of every binding anew, after a change of policy. */
  refresh(): void {
    for (const source of this.#sources.values()) {
      for (const binding of source.informer.list()) {
        const { namespace, name } = binding.metadata;
        const entry = isOn(source) ? source.entryOf(binding) : undefined;
        this.#replace(`${namespace}/${bindingId(source.informer.kind, name)}`, entry);
      }
    }
  }

  /** Resolves once every kind has been listed. */
  async full(): Promise<void> {
    await this.shapes.full();
    for (const { informer } of this.#sources.values()) {
      await firstValueFrom(informer.statuses.pipe(skipWhile(({ phase }) => phase === 'syncing')));
    }
  }

  get(namespace: string, id: string): CatalogEntry | undefined {
    return this.#entries.get(`${namespace}/${id}`);
  }

  /** The bindings that a workload should have. */
  selecting(namespace: string, workload: Frozen<KubeObject>): CatalogEntry[] {
    if (!this.admits(namespace, workload)) return [];
    const scope = indexScope(namespace, workload);
    const { name, labels } = workload.metadata;
    return [`${scope}/${name}`, scope].flatMap((each) => this.#bySubject.matching({ namespace: each, labels }));
  }

  /**
   * The bindings that the API server has in a namespace now. No cached entry is reused: after a restore of etcd or a
   * new default in a CRD, the same resourceVersion can have other content.
   */
  async readLive(namespace: string): Promise<CatalogEntry[]> {
    const sources = [...this.#sources.values()].filter(isOn);
    const lists = sources.map(async ({ entryOf, list }) => (await list(namespace)).map((binding) => entryOf(binding)));
    return (await Promise.all(lists)).flat();
  }

  /** False for the kinds of another program, and those that are switched off. */
  serves(id: string): boolean {
    return isOn(this.#sources.get(kindPart(id)));
  }

  /** Whether the catalog shows this revision of a binding or what came after it, which may be its deletion. */
  hasSeen(namespace: string | undefined, { id, revision }: RecordedBinding): boolean {
    const informer = this.serves(id) && this.#sources.get(kindPart(id))?.informer;
    return (
      !!informer && (revision?.resourceVersion === undefined || informer.hasSeen(revision.resourceVersion, namespace))
    );
  }

  #replace(key: string, entry: CatalogEntry | undefined): void {
    const old = this.#entries.get(key);
    if (entry) this.#entries.set(key, entry);
    else this.#entries.delete(key);
    // Adding first keeps a namespace or kind that both have from ever leaving `boundKinds`.
    const grew = entry && this.#index(entry);
    const shrank = old && this.#unindex(old);
    if (grew || shrank) this.#boundKindChanges.next();
    if (!old) return;
    const kept = new Set(entry?.kinds.map(groupKind));
    for (const kind of old.kinds)
      if (!kept.has(groupKind(kind))) this.#releasedKinds.next({ namespace: old.namespace, kind });
  }

  #index(entry: CatalogEntry): boolean {
    const { subject, namespace, deleting } = entry;
    if (subject && !deleting) {
      if (subject.name === undefined) this.#bySubject.set(entry, subject.selector, indexScope(namespace, subject));
      else this.#bySubject.set(entry, {}, `${indexScope(namespace, subject)}/${subject.name}`);
    }
    return entry.kinds.map((kind) => this.#boundKinds.add({ namespace, kind })).includes(true);
  }

  #unindex(entry: CatalogEntry): boolean {
    const { namespace } = entry;
    this.#bySubject.delete(entry);
    return entry.kinds.map((kind) => this.#boundKinds.remove({ namespace, kind })).includes(true);
  }
}

/** Whatever injects this starts only once the catalog is full, so no workload is judged against half of it. */
export const catalog: Token<Catalog> = token('bindings', {
  inject: { policy, adopt: flag('--adopt', 'take over what the original binding controllers added to workloads') },
  create(given) {
    const made = new Catalog(given.adopt);
    made.admits = (namespace, workload): boolean => given.policy.admits(namespace, workload);
    given.policy.changes.subscribe(() => made.refresh());
    return made;
  },
  async start(made, signal) {
    await abortable(made.full(), signal);
    // Bindings that were listed before the policy had started are not in it yet.
    made.refresh();
  },
});
