import { clock, cluster, informer, logger, permissionsFor, token, type Injected, type Token } from '@keelson/injection';
import { KeelsonError, withDeadline, type Client } from '@keelson/kube';
import { ConfigMap } from '@keelson/kube/kinds';
import { filter, firstValueFrom, fromEvent, takeUntil } from 'rxjs';
import { configNamespace, settings } from '../config/index.js';
import { CHANGE_ORDER, type Change, type ContractDocument } from './document.js';
import { stringifyExact } from './exact-json.js';
import { ceilingKey, ceilingOf, contractKey, generationAfter, reserve } from './generation.js';
import { versions, type ContractVersion } from './version.js';

const CATCH_UP_MS = 10_000;

const needs = {
  cluster,
  clock,
  settings,
  versions,
  logger,
  cache: informer(ConfigMap, { namespace: configNamespace }),
};

/** Reads, changes and writes the contract's ConfigMap. */
export class ContractStore {
  readonly #given: Injected<typeof needs>;
  #hasWritten = false;

  constructor(given: Injected<typeof needs>) {
    this.#given = given;
  }

  /**
   * Stores those changes that fit, and mends what is wrong, with at most one write of the contract. Rejects with a
   * conflict if someone else came between. Resolves once the cache shows the result, which tells how each change fared.
   */
  async commit(changes: readonly Change[], signal: AbortSignal, beforeWrite: () => void): Promise<void> {
    const given = this.#given;
    const maps = given.cluster.client(ConfigMap, { signal, beforeWrite });
    let live = await maps.get(contractKey(given.settings));
    const version = given.versions.of(live);
    const draft = version.draft();
    const broken = !live || version.damaged || version.generation < given.versions.highest;
    let changed = false;
    for (const change of CHANGE_ORDER.flatMap((type) => changes.filter((each) => each.type === type))) {
      const plan = draft.plan(change);
      if (plan.state !== 'due') continue;
      plan.apply();
      changed = true;
    }
    if (!live || broken || changed) {
      live = await this.#write(maps, live, draft, await this.#nextGeneration(maps, version, broken));
      if (version.damaged) given.logger.warn('The contract was corrupt. What could not be read has been dropped');
    } else await this.#cover(maps, version.generation);
    await this.#untilCached(live, signal);
  }

  async #nextGeneration(maps: Client<ConfigMap>, { generation }: ContractVersion, broken: boolean): Promise<bigint> {
    const given = this.#given;
    const now = BigInt(Math.floor(given.clock.now()));
    const used = [generation, given.versions.highest];
    // A new process cannot tell whether the contract was put back to an older one while nobody watched.
    if (broken || !this.#hasWritten) {
      const key = ceilingKey(given.settings);
      const record = await maps.get(key);
      // The time stands in for a ceiling that was deleted along with the contract.
      const next = generationAfter([...used, ceilingOf(record), now], now);
      await reserve(maps, key, record, next);
      return next;
    }
    const next = generationAfter(used, now);
    await this.#cover(maps, next);
    return next;
  }

  /** Makes sure that the ceiling is not below a generation. */
  async #cover(maps: Client<ConfigMap>, generation: bigint): Promise<void> {
    const key = ceilingKey(this.#given.settings);
    if (ceilingOf(this.#given.cache.get(key)) >= generation) return;
    const record = await maps.get(key);
    if (ceilingOf(record) < generation) await reserve(maps, key, record, generation);
  }

  async #write(
    maps: Client<ConfigMap>,
    live: ConfigMap | undefined,
    draft: ContractDocument,
    generation: bigint,
  ): Promise<ConfigMap> {
    const given = this.#given;
    const json = stringifyExact({ generation: String(generation), ...draft.fields });
    const binaryData = { ...live?.binaryData, data: Buffer.from(json).toString('base64') };
    const { data: _misplaced, ...data } = live?.data ?? {};
    const written = await (live
      ? maps.update({ ...live, data, binaryData })
      : maps.create({ metadata: contractKey(given.settings), binaryData }));
    this.#hasWritten = true;
    // This lowers it only when the generation has wrapped. A later write by another is met again on the next read.
    given.versions.highest = generation;
    return written;
  }

  async #untilCached({ metadata }: ConfigMap, signal: AbortSignal): Promise<void> {
    const { cache, clock: time } = this.#given;
    const { resourceVersion = '' } = metadata;
    const shown = (): boolean =>
      cache.hasSeen(resourceVersion, metadata.namespace) ||
      cache.get(metadata)?.metadata.resourceVersion === resourceVersion;
    if (shown()) return;
    const error = (): Error =>
      new KeelsonError(`The watch of ${cache.name} lags behind the contract. Check the API server.`);
    try {
      await withDeadline({ clock: time, ms: CATCH_UP_MS, error, signal }, (limit) =>
        firstValueFrom(cache.changes.pipe(filter(shown), takeUntil(fromEvent(limit, 'abort')))),
      );
    } catch {
      // A relist can bring the cache up to date without a change.
      if (!shown()) throw error();
    }
  }
}

export const contractStore: Token<ContractStore> = token('contract store', {
  inject: needs,
  create: (given) => new ContractStore(given),
  declares: permissionsFor(ConfigMap, ['get', 'create', 'update'], { namespace: configNamespace }),
});
