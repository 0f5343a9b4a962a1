import { parseApiVersion, type Condition, type Frozen, type KubeObject } from '@keelson/kube';
import type {
  DaemonSet,
  Deployment,
  Job,
  PersistentVolumeClaim,
  Pod,
  ReplicaSet,
  StatefulSet,
} from '@keelson/kube/kinds';
import type { KResource } from '@keelson/tracker';

/** How far an object is from what its spec asks for. Give it to `conditions.mark`. */
export interface Health {
  readonly state: 'Current' | 'InProgress' | 'Failed';
  /** True, Unknown or False, in the order of the states. */
  readonly status: Condition['status'];
  readonly reason: string;
  readonly message: string;
}

type Finding = readonly [state: Health['state'], reason: string, predicate: string];
type Conditions = readonly { readonly type: string; readonly status: string; readonly reason?: string }[] | undefined;

const STATUS = { Current: 'True', InProgress: 'Unknown', Failed: 'False' } as const;
const CURRENT: Finding = ['Current', 'Current', 'is current'];
const NOT_OBSERVED: Finding = ['InProgress', 'NotObserved', 'has a generation that its controller has not yet seen'];
const NO_DEADLINE = 2 ** 31 - 1;

/** A CRD without a schema lets anything into `status`. */
const named = (conditions: Conditions, type: string): NonNullable<Conditions>[number] | undefined =>
  Array.isArray(conditions) ? (conditions as NonNullable<Conditions>).find((one) => one?.type === type) : undefined;
const isTrue = (conditions: Conditions, type: string): boolean => named(conditions, type)?.status === 'True';

const tooFew = (reason: string, what: string, wanted: number, count = 0): Finding | undefined =>
  count < wanted ? ['InProgress', reason, `has ${count} of ${wanted} Pods ${what}`] : undefined;
const tooMany = (wanted: number, count = 0): Finding | undefined =>
  count > wanted ? ['InProgress', 'ExtraPods', `has ${count} Pods, and needs ${wanted}`] : undefined;

function ofDeployment({ spec, status = {} }: Frozen<Deployment>): Finding | undefined {
  const { replicas = 1, progressDeadlineSeconds = NO_DEADLINE } = spec ?? {};
  const progress = named(status.conditions, 'Progressing');
  if (progress?.reason === 'ProgressDeadlineExceeded')
    return ['Failed', progress.reason, 'has missed its progress deadline'];
  const rolledOut =
    progressDeadlineSeconds === NO_DEADLINE ||
    (progress?.status === 'True' && progress.reason === 'NewReplicaSetAvailable');
  return (
    tooFew('LessReplicas', 'created', replicas, status.replicas) ??
    tooFew('LessUpdated', 'updated', replicas, status.updatedReplicas) ??
    tooMany(replicas, status.replicas) ??
    tooFew('LessAvailable', 'available', status.updatedReplicas ?? 0, status.availableReplicas) ??
    tooFew('LessReady', 'ready', replicas, status.readyReplicas) ??
    (rolledOut && isTrue(status.conditions, 'Available')
      ? undefined
      : ['InProgress', 'NotAvailable', 'is not yet available'])
  );
}

function ofStatefulSet({ spec, status }: Frozen<StatefulSet>): Finding | undefined {
  const { replicas = 1, updateStrategy } = spec ?? {};
  if (updateStrategy?.type === 'OnDelete') return undefined;
  const partition = updateStrategy?.rollingUpdate?.partition;
  const counts =
    tooFew('LessReplicas', 'created', replicas, status?.replicas) ??
    tooFew('LessReady', 'ready', replicas, status?.readyReplicas) ??
    tooMany(replicas, status?.replicas);
  if (partition !== undefined)
    return counts ?? tooFew('PartitionRollout', 'updated', replicas - partition, status?.updatedReplicas);
  return (
    counts ??
    tooFew('LessCurrent', 'at its current revision', replicas, status?.currentReplicas) ??
    (status?.currentRevision === status?.updateRevision
      ? undefined
      : ['InProgress', 'RevisionMismatch', 'is being updated'])
  );
}

function ofDaemonSet({ status }: Frozen<DaemonSet>): Finding | undefined {
  if (status?.observedGeneration === undefined) return NOT_OBSERVED;
  const wanted = status.desiredNumberScheduled;
  return (
    tooFew('LessCurrent', 'scheduled', wanted, status.currentNumberScheduled) ??
    tooFew('LessUpdated', 'updated', wanted, status.updatedNumberScheduled) ??
    tooFew('LessAvailable', 'available', wanted, status.numberAvailable) ??
    tooFew('LessReady', 'ready', wanted, status.numberReady)
  );
}

function ofReplicaSet({ spec, status }: Frozen<ReplicaSet>): Finding | undefined {
  const { replicas = 1 } = spec ?? {};
  if (isTrue(status?.conditions, 'ReplicaFailure')) return ['InProgress', 'ReplicaFailure', 'cannot make its Pods'];
  return (
    tooFew('LessLabelled', 'labelled', replicas, status?.fullyLabeledReplicas) ??
    tooFew('LessAvailable', 'available', replicas, status?.availableReplicas) ??
    tooFew('LessReady', 'ready', replicas, status?.readyReplicas) ??
    tooMany(replicas, status?.replicas)
  );
}

function ofJob({ status = {} }: Frozen<Job>): Finding {
  if (isTrue(status.conditions, 'Complete')) return ['Current', 'JobComplete', 'is complete'];
  if (isTrue(status.conditions, 'Failed')) return ['Failed', 'JobFailed', 'has failed'];
  if (isTrue(status.conditions, 'Suspended')) return ['Current', 'JobSuspended', 'is suspended'];
  return status.startTime
    ? ['Current', 'JobRunning', 'is running']
    : ['InProgress', 'JobNotStarted', 'has not started'];
}

function ofPod({ status = {} }: Frozen<Pod>): Finding | undefined {
  if (status.phase === 'Succeeded' || status.phase === 'Failed') return ['Current', `Pod${status.phase}`, 'has ended'];
  if (status.phase !== 'Running') return ['InProgress', 'PodPending', 'has not started'];
  if (isTrue(status.conditions, 'Ready')) return undefined;
  const crashes = status.containerStatuses?.some(({ state }) => state?.waiting?.reason === 'CrashLoopBackOff');
  return crashes
    ? ['Failed', 'ContainerCrashLooping', 'has a container that keeps crashing']
    : ['InProgress', 'PodRunningNotReady', 'is not ready'];
}

const ofClaim = ({ status }: Frozen<PersistentVolumeClaim>): Finding | undefined =>
  status?.phase === 'Bound' ? undefined : ['InProgress', 'NotBound', 'is not bound'];

const BY_KIND = new Map<string, (object: never) => Finding | undefined>([
  ['apps/Deployment', ofDeployment],
  ['apps/StatefulSet', ofStatefulSet],
  ['apps/DaemonSet', ofDaemonSet],
  ['apps/ReplicaSet', ofReplicaSet],
  ['batch/Job', ofJob],
  ['/Pod', ofPod],
  ['/PersistentVolumeClaim', ofClaim],
]);

function findingOf(object: Frozen<KResource>): Finding | undefined {
  const { apiVersion, kind, metadata, status } = object;
  const from = (state: Health['state'], type: string, predicate: string): Finding => {
    const { reason, message } = (named(status?.conditions, type) ?? {}) as Partial<Condition>;
    // The schema of `metav1` would refuse the whole status for a reason with other characters.
    const fits = typeof reason === 'string' && /^[A-Za-z]\w{0,127}$/.test(reason);
    return [state, fits ? reason : state, message ? `${predicate}: ${String(message).replace(/\.$/, '')}` : predicate];
  };
  if (metadata.deletionTimestamp) return ['InProgress', 'Terminating', 'is being deleted'];
  const { generation } = metadata;
  if (generation !== undefined && (status?.observedGeneration ?? generation) !== generation) return NOT_OBSERVED;
  if (isTrue(status?.conditions, 'Reconciling')) return from('InProgress', 'Reconciling', 'is being reconciled');
  if (isTrue(status?.conditions, 'Stalled')) return from('Failed', 'Stalled', 'is stalled');
  const rule = BY_KIND.get(`${parseApiVersion(apiVersion).group}/${kind}`);
  if (rule) return rule(object as never);
  const ready = named(status?.conditions, 'Ready');
  return ready && ready.status !== 'True' ? from('InProgress', 'Ready', 'is not ready') : undefined;
}

/**
 * Whether an object is current, in progress or failed, by the rules of kstatus.
 *
 * @example conditions.mark('Deployed', healthOf(await deployments.apply(deployment)));
 */
export function healthOf(object: Frozen<KubeObject>): Health {
  const [state, reason, predicate] = findingOf(object) ?? CURRENT;
  return { state, status: STATUS[state], reason, message: `${object.kind} ${object.metadata.name} ${predicate}.` };
}
