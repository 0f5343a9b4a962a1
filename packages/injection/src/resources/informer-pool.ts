import {
  formatScope,
  MultiMap,
  type Cluster,
  type Informer,
  type InformerOptions,
  type Kind,
  type KubeObject,
  type Scope,
  type Write,
} from '@keelson/kube';
import { pairwise } from 'rxjs';
import { clock, logger } from '../environment.js';
import type { Logger } from '../logging/logger.js';
import { lacksAccess, NamespacesInformer } from './namespaces-informer.js';
import { RestoreCheck, restoreCheckIntervalMs } from './restore-check.js';
import { identityOf, token, type Token } from '../container/token.js';

type Options = InformerOptions<KubeObject>;

interface PooledInformer {
  readonly informer: Informer<KubeObject>;
  readonly key: string;
  /** The informers of its resource, by the namespace and the name that they are limited to. */
  readonly peers: MultiMap<string, Informer<KubeObject>>;
  readonly scope: string;
  readonly restoreCheck: RestoreCheck;
  references: number;
  /** Set if it watches one of several namespaces, any of which may be missing. */
  oneOfSeveral?: string;
}

/** A key for the options that decide what is kept of each object. It ignores which objects are watched. */
export function describeView({
  metadataOnly,
  transform,
  keepManagedFields,
  optional,
}: Omit<Options, keyof Scope>): string {
  return [!!metadataOnly, identityOf(transform), !!keepManagedFields, !!optional].join();
}

/** It has no version, because a write shows in all of them. */
const resourceKeyOf = (cluster: Cluster, kind: Kind): string => `${identityOf(cluster)} ${kind.group}/${kind.plural}`;

/** Every informer of the process: one for each kind and scope, however many ask for it. */
export class InformerPool {
  readonly #log: Logger;
  readonly #newRestoreCheck: () => RestoreCheck;
  readonly #restoreChecks = new Map<Cluster, RestoreCheck>();
  readonly #byKey = new Map<string, PooledInformer>();
  readonly #byInformer = new Map<unknown, PooledInformer>();
  readonly #byHolder = new Map<unknown, readonly Informer<KubeObject>[]>();
  readonly #byResource = new Map<string, PooledInformer['peers']>();

  constructor(log: Logger, newRestoreCheck: () => RestoreCheck) {
    this.#newRestoreCheck = newRestoreCheck;
    this.#log = log;
  }

  get all(): Informer<KubeObject>[] {
    return [...this.#byKey.values()].map(({ informer }) => informer);
  }

  #keyOf(cluster: Cluster, kind: Kind, options: Options): string {
    return `${identityOf(cluster)} ${kind.apiVersion}/${kind.plural} ${describeView(options)}${formatScope(options)}`;
  }

  /** The informer, if it has been acquired and not yet released. */
  find(cluster: Cluster, kind: Kind, options: Options): Informer<KubeObject> | undefined {
    return this.#byKey.get(this.#keyOf(cluster, kind, options))?.informer;
  }

  /** The informers that are among these values, or that one of them holds. */
  heldBy(values: readonly unknown[]): Informer<KubeObject>[] {
    const found = values.flatMap((value) => this.#byInformer.get(value)?.informer ?? this.#byHolder.get(value) ?? []);
    return [...new Set(found)];
  }

  /**
   * Gives the shared informer, which the caller must start and `release`. A singleton that uses the informer privately
   * passes itself as `holder`, so that controllers which inject it wait for that cache when they become leader.
   */
  acquire(cluster: Cluster, kind: Kind, options: Options, holder?: object): Informer<KubeObject> {
    const key = this.#keyOf(cluster, kind, options);
    let entry = this.#byKey.get(key);
    if (!entry) {
      const name = options.fields?.['metadata.name'];
      const scope = `${options.namespace ?? ''}/${typeof name === 'string' ? name : ''}`;
      const peers = this.#byResource.get(resourceKeyOf(cluster, kind)) ?? new MultiMap();
      this.#byResource.set(resourceKeyOf(cluster, kind), peers);
      const restoreCheck = this.#restoreChecks.get(cluster) ?? this.#newRestoreCheck();
      entry = { informer: cluster.informer(kind, options), key, peers, scope, restoreCheck, references: 0 };
      this.#restoreChecks.set(cluster, restoreCheck);
      restoreCheck.add(entry.informer);
      this.#byKey.set(key, entry);
      this.#byInformer.set(entry.informer, entry);
      peers.add(scope, entry.informer);
      this.#logStatusChanges(entry.informer);
    }
    entry.references++;
    if (holder) this.#byHolder.set(holder, [entry.informer]);
    return entry.informer;
  }

  /** One cache over several namespaces, which the caller must start and `releaseSeveral`. */
  acquireSeveral(cluster: Cluster, kind: Kind, options: Options, namespaces: readonly string[]): NamespacesInformer {
    const members = new Map(
      namespaces.map((namespace) => [namespace, this.acquire(cluster, kind, { ...options, namespace })]),
    );
    for (const [namespace, member] of members)
      Object.assign(this.#byInformer.get(member) ?? {}, { oneOfSeveral: namespace });
    const cache = new NamespacesInformer(kind, members);
    this.#byHolder.set(cache, [...members.values()]);
    return cache;
  }

  async releaseSeveral(cache: NamespacesInformer): Promise<void> {
    await Promise.all(this.heldBy([cache]).map((member) => this.release(member)));
  }

  /** The namespace of an informer that watches one of several. */
  namespaceOf(informer: Informer<KubeObject>): string | undefined {
    return this.#byInformer.get(informer)?.oneOfSeveral;
  }

  /** Whether an informer watches one of several namespaces, and may not read it. That must hold up no other namespace. */
  isLeftOut(informer: Informer<KubeObject>): boolean {
    return this.namespaceOf(informer) !== undefined && lacksAccess(informer);
  }

  /** Stops the informer if nobody else uses it. */
  async release<T extends KubeObject>(informer: Informer<T>): Promise<void> {
    const entry = this.#byInformer.get(informer);
    if (!entry || --entry.references > 0) return;
    this.#byKey.delete(entry.key);
    this.#byInformer.delete(informer);
    entry.peers.delete(entry.scope, entry.informer);
    entry.restoreCheck.delete(entry.informer);
    await informer.stop();
  }

  /** Resolves once every cache that could hold the written object shows the write. */
  caughtUp(cluster: Cluster, write: Write): Promise<unknown> {
    const waits: Promise<void>[] = [];
    const peers = this.#byResource.get(resourceKeyOf(cluster, write.kind));
    for (const namespace of write.namespace ? [write.namespace, ''] : ['']) {
      for (const name of write.name ? [write.name, ''] : ['']) {
        for (const informer of peers?.get(`${namespace}/${name}`) ?? []) {
          const wait = informer.expectations.expect(write);
          if (wait) waits.push(wait);
        }
      }
    }
    return Promise.all(waits);
  }

  #logStatusChanges(informer: Informer<KubeObject>): void {
    const log = this.#log.with({ informer: informer.name });
    informer.problems.subscribe((error) => log.error('Skipped an object', { error }));
    let reported: string | undefined;
    informer.statuses.pipe(pairwise()).subscribe(([before, now]) => {
      if ('error' in now && now.error) {
        // The first failure of the first list rejects `start()`, whose caller reports it.
        if (now.error.message === reported || (before.phase === 'syncing' && !before.error)) return;
        reported = now.error.message;
        log.warn('Cannot keep the cache current; still trying', { error: now.error });
      } else {
        if (now.phase === 'absent') log.info('The kind is not served; waiting for it');
        if (now.phase === 'current' && (reported || before.phase === 'absent')) log.info('The cache is current');
        reported = undefined;
      }
    });
  }
}

export const informerPool: Token<InformerPool> = token('informer pool', {
  inject: { log: logger, clock, intervalMs: restoreCheckIntervalMs },
  create: (given) => new InformerPool(given.log, () => new RestoreCheck(given.clock, given.intervalMs)),
});
