import { clock, cluster, token, type Injected, type Provision } from '@keelson/injection';
import { ApiError, findCause, type Frozen, type Kind } from '@keelson/kube';
import { requeueAfter, syncController, type Outcome, type SyncContext } from '@keelson/reconciler';
import { isBuiltIn } from '../bind/shape.js';
import { catalog, type KindInNamespace } from '../catalog/catalog.js';
import { needs } from '../controller/needs.js';
import { WorkloadSyncer } from '../controller/workload-syncer.js';
import { inAnyVersion } from '../subject/any-version.js';
import { CONTROLLER_NAME, leftoverKeys, parseLeftoverKey } from './keys.js';
import {
  isFromAnotherCluster,
  leftoversOf,
  restoreWaitMs,
  orphansOf,
  toCarrier,
  type CarrierWorkload,
} from './leftovers.js';

/** Each holds one whole workload, or two pages of metadata, at a time. */
const WORKERS = 4;
/** A relist that passes over a binding's whole life raises no event, so a catalog that is behind is looked at again. */
const CATCH_UP_MS = 10_000;
const AWAITS_RESTORE = 'A new workload keeps a binding that does not exist, in case a restore is about to create it';
const FROM_ANOTHER_CLUSTER =
  'A workload keeps a binding of another cluster. Create that binding here, and delete it again if it is not wanted';

const inject = {
  catalog,
  clock,
  cluster,
  keys: leftoverKeys,
  clientOf: needs.clientOf,
  /** For each key, the pairs of workload and kept binding that the log has named. */
  logged: token('logged leftover bindings', { create: () => new Map<string, ReadonlySet<string>>() }),
};
type Given = Injected<typeof inject>;

interface Workloads {
  readonly kind: Kind;
  readonly carriers: readonly Frozen<CarrierWorkload>[];
}

async function sync(given: Given, context: SyncContext): Promise<Outcome> {
  const where = parseLeftoverKey(context.key);
  const informer = given.keys.informerOf(where.kind);
  if (informer) {
    const carriers = informer.list({ namespace: where.namespace });
    return await removeLeftovers(given, { kind: informer.kind, carriers }, context);
  }

  const lateWritesMs = given.keys.lateWritesMs(context.key);
  const workloads = await listLive(given, where);
  if (!workloads) return;
  const outcome = await removeLeftovers(given, workloads, context);
  return lateWritesMs > 0 ? requeueAfter(Math.min(lateWritesMs, outcome?.afterMs ?? Infinity)) : outcome;
}

/** Returns nothing for a kind that is gone or forbidden, which the binding that named it has reported. */
async function listLive(given: Given, { namespace, kind: name }: KindInNamespace): Promise<Workloads | undefined> {
  try {
    return await inAnyVersion(given.cluster, name, async (served) => {
      const kind = await given.cluster.discovery.find(served);
      const carriers = kind.namespaced ? await given.clientOf(kind).listMetadata({ namespace }, toCarrier) : [];
      return { kind, carriers };
    });
  } catch (error) {
    if (findCause(error, ApiError)?.code === 403) return undefined;
    throw error;
  }
}

/** A workload whose write fails holds up no other. */
async function removeLeftovers(given: Given, { kind, carriers }: Workloads, context: SyncContext): Promise<Outcome> {
  const now = given.clock.now();
  const failures: unknown[] = [];
  const judged = [...carriers];
  for (const [at, carrier] of carriers.entries()) {
    const { name, namespace = '' } = carrier.metadata;
    for (const recorded of leftoversOf(given.catalog, carrier, now)) {
      try {
        const workload = await given.clientOf(kind).get({ namespace, name });
        if (!workload) continue;
        // Its field managers, which no cache has, may show that it was restored.
        judged[at] = toCarrier(workload);
        // Taking items out of the keyed lists of a built-in kind takes over no field.
        const syncer = new WorkloadSyncer(given, { ...recorded, namespace }, !isBuiltIn(kind));
        const synced = await syncer.sync({ kind, workload, selected: false });
        if (synced?.wrote && !synced.plan.outcomes.has(recorded.id))
          context.log.info('Removed a binding that no longer exists', { binding: recorded.id, workload: name });
      } catch (error) {
        failures.push(error);
      }
    }
  }
  if (failures.length > 0) throw failures[0];
  return requeueForKept(given, judged, now, context);
}

/** Asks for another run when a binding that stays for now can be judged. Those that stay long are logged, once. */
function requeueForKept(
  given: Given,
  carriers: Workloads['carriers'],
  now: number,
  { key, log }: SyncContext,
): Outcome {
  const logged = new Set<string>();
  let afterMs = Infinity;
  for (const carrier of carriers) {
    for (const orphan of orphansOf(given.catalog, carrier)) {
      const waitMs = restoreWaitMs(given.catalog, carrier, orphan, now);
      const unseen = !given.catalog.hasSeen(carrier.metadata.namespace, orphan);
      const foreign = unseen && isFromAnotherCluster(orphan, carrier);
      if (waitMs > 0) afterMs = Math.min(afterMs, waitMs);
      else if (unseen && !foreign) afterMs = Math.min(afterMs, CATCH_UP_MS);
      if (!foreign && (unseen || waitMs === 0)) continue;

      const about = { binding: orphan.id, workload: carrier.metadata.name };
      const pair = `${about.workload} ${about.binding}`;
      logged.add(pair);
      if (given.logged.get(key)?.has(pair)) continue;
      if (foreign) log.warn(FROM_ANOTHER_CLUSTER, about);
      else log.info(AWAITS_RESTORE, { ...about, until: new Date(now + waitMs).toISOString() });
    }
  }
  if (logged.size > 0) given.logged.set(key, logged);
  else given.logged.delete(key);
  return afterMs < Infinity ? requeueAfter(afterMs) : undefined;
}

/** Unbinds workloads whose binding no longer exists. Every binding kind lists this same part. */
export const leftoversController: Provision = syncController({
  name: CONTROLLER_NAME,
  workers: WORKERS,
  keys: [],
  wakeOn: [token('leftover bindings', { inject: { keys: leftoverKeys }, create: ({ keys }) => keys.due })],
  inject,
  sync,
});
