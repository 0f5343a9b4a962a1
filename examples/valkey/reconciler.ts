import {
  children,
  healthOf,
  lister,
  podClient,
  reconcilerFor,
  requeueAfter,
  schedules,
  type Frozen,
  type Injected,
  type Outcome,
  type ReconcileContext,
  type Reconciled,
} from 'keelson';
import { Job, Pod, PodDisruptionBudget, Secret, Service, StatefulSet } from 'keelson/kinds';
import * as resources from './resources.js';
import { currentPrimary, isReady, serverIn, successor, type Server } from './servers.js';
import { Valkey } from './valkey.js';

const KEPT_JOBS = 3;
/** Kubernetes does not report the progress of replication, so the servers are asked again. */
const askAgain = requeueAfter(1000);

const needs = {
  secrets: children(Secret),
  sets: children(StatefulSet, { replace: 'orphan' }),
  services: children(Service),
  budgets: children(PodDisruptionBudget),
  jobs: children(Job),
  pods: lister(Pod, { selector: { matchLabels: resources.SERVER_LABELS } }),
  podClient: podClient({ verbs: ['exec', 'evict'] }),
  schedules,
};
type Needs = Injected<typeof needs>;
type Context = ReconcileContext<'Serving' | 'Replicated' | 'UpToDate' | 'BackedUp'>;

const ordinalOf = ({ name }: { name: string }): number => Number(name.slice(name.lastIndexOf('-') + 1));

export const valkeys = reconcilerFor(Valkey)({
  conditions: ['Serving', 'Replicated', 'UpToDate'],
  informational: ['BackedUp'],
  pausable: true,
  timeoutMs: 60_000,
  // A failover must not wait for a long back-off.
  retry: { baseDelayMs: 100, maxDelayMs: 5000 },
  inject: needs,
  async reconcile(valkey, given, context) {
    const { metadata, spec, status } = valkey;
    const { conditions } = context;
    const secret = await given.secrets.createOnce(resources.passwordSecret(valkey));
    const password = atob(secret.data?.['password'] ?? '');
    const pods = given.pods.list({
      namespace: metadata.namespace,
      selector: { matchLabels: resources.labelsOf(valkey) },
    });
    const servers = await Promise.all(pods.filter(isReady).map((pod) => serverIn(given.podClient, pod, password)));

    const handingOver = servers.find(({ isHandingOver }) => isHandingOver);
    if (handingOver) {
      const isTargetLost = !handingOver.isPrimary && !servers.some(({ ip }) => ip === handingOver.follows);
      if (isTargetLost) await handingOver.send('FAILOVER', 'ABORT');
      return askAgain;
    }

    // Until there is a primary, the last one or any server that has started may hold the only copy, so none is removed.
    const holders = [status.primary, ...pods.map((pod) => pod.status?.phase !== 'Pending' && pod.metadata.name)];
    const present = Math.max(spec.replicas, ...holders.map((name) => (name ? ordinalOf({ name }) + 1 : 0)));
    const primary = await ensurePrimary(valkey, servers, present, context);
    const service = await given.services.apply(resources.service(valkey, status.primary ?? `${metadata.name}-0`));
    const followers = servers.filter((server) => server !== primary);
    for (const server of followers) {
      if (primary && server.follows !== primary.ip) await server.send('REPLICAOF', primary.ip, String(resources.PORT));
    }

    const replicas = primary ? Math.max(spec.replicas, ordinalOf(primary) + 1) : present;
    const set = await given.sets.apply(resources.statefulSet(valkey, replicas));
    if (replicas > 1) await given.budgets.apply(resources.disruptionBudget(valkey));
    else await given.budgets.delete(metadata);

    const inSync = followers.filter((server) => server.inSync && server.follows === primary?.ip);
    const isWhole =
      pods.length === replicas && inSync.length === replicas - 1 && !pods.some((pod) => pod.metadata.deletionTimestamp);
    if (primary && isWhole) conditions.markTrue('Replicated');
    else conditions.markUnknown('Replicated', 'Syncing', `${inSync.length} of ${replicas - 1} replicas are in sync.`);

    const outcome = await upgrade(valkey, given, context, { set, pods, primary, inSync, isWhole });
    await backUp(valkey, given, context, primary && (service.spec?.clusterIP ?? metadata.name));
    return primary && inSync.length < followers.length ? askAgain : outcome;
  },
});

async function ensurePrimary(
  { status }: Reconciled<Valkey>,
  servers: readonly Server[],
  expected: number,
  { conditions, events, saveStatus }: Context,
): Promise<Server | undefined> {
  const primary = currentPrimary(servers, status.primary) ?? successor(servers, expected, status.primary);
  if (!primary) {
    conditions.markUnknown('Serving', 'NoPrimary', `${servers.length} of ${expected} servers are ready.`);
    return undefined;
  }
  // The record comes first. After a crash it tells this primary from an old one that has come back.
  if (status.primary !== primary.name) {
    status.primary = primary.name;
    await saveStatus();
  }
  if (!primary.isPrimary) {
    await primary.send('REPLICAOF', 'NO', 'ONE');
    events.normal('Promoted', `${primary.name} is the primary`);
  }
  conditions.markTrue('Serving');
  return primary;
}

interface Observed {
  readonly set: Frozen<StatefulSet>;
  readonly pods: readonly Frozen<Pod>[];
  readonly primary: Server | undefined;
  readonly inSync: readonly Server[];
  /** Every server is there, and has the primary's data. */
  readonly isWhole: boolean;
}

/** Replaces one outdated Pod at a time. A primary that is outdated or scaled away hands over first, and so goes last. */
async function upgrade({ spec }: Valkey, given: Needs, { conditions }: Context, observed: Observed): Promise<Outcome> {
  const { set, pods, primary, inSync, isWhole } = observed;
  const revision = healthOf(set).state === 'Current' && set.status?.updateRevision;
  if (!revision) return conditions.markUnknown('UpToDate', 'Pending', 'Waiting for the StatefulSet.');
  const outdated = pods.filter(({ metadata }) => metadata.labels?.['controller-revision-hash'] !== revision);
  const isSurplus = !!primary && ordinalOf(primary) >= spec.replicas;
  if (outdated.length === 0 && !isSurplus) return conditions.markTrue('UpToDate');
  conditions.markUnknown('UpToDate', 'Updating', `${outdated.length} of ${pods.length} servers are outdated.`);

  // Without a primary, a server that is merely unready may hold the only copy.
  const broken = outdated.find((pod) => !isReady(pod) && (primary || healthOf(pod).reason !== 'PodRunningNotReady'));
  if (!broken && !(primary && isWhole)) return;
  const next = broken ?? outdated.findLast(({ metadata }) => metadata.name !== primary?.name);
  const heir = inSync.find((server) => ordinalOf(server) < spec.replicas);
  if (!next && heir) {
    await primary?.send('FAILOVER', 'TO', heir.ip, String(resources.PORT), 'TIMEOUT', '10000');
    return requeueAfter(100);
  }
  const evicted = next ?? outdated[0];
  if (!evicted || evicted.metadata.deletionTimestamp) return;
  if ((await given.podClient.evict(evicted.metadata)) === 'blocked') return askAgain;
}

async function backUp(
  valkey: Reconciled<Valkey>,
  given: Needs,
  { conditions }: Context,
  host: string | undefined,
): Promise<void> {
  const {
    spec: { backup },
    status,
  } = valkey;
  const due =
    backup && given.schedules.due({ cron: backup.schedule, timeZone: backup.timeZone, last: status.lastBackup });
  if (due && host) {
    await given.jobs.createOnce(resources.backupJob(valkey, backup.claimName, due, host));
    status.lastBackup = due;
  }
  const jobs = given.jobs.list();
  for (const { metadata } of jobs.slice(0, -KEPT_JOBS)) await given.jobs.delete(metadata);
  // kstatus calls a Job current as soon as it runs.
  const ended = jobs.map(healthOf).findLast(({ reason }) => reason === 'JobComplete' || reason === 'JobFailed');
  if (ended) conditions.mark('BackedUp', ended);
}
