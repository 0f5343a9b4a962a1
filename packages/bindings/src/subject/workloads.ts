import { defineKind, parseApiVersion, type Kind, type KindName } from '@keelson/kube';
import { CronJob, DaemonSet, Deployment, Job, Pod, ReplicaSet, StatefulSet } from '@keelson/kube/kinds';
import type { ScopedKind } from '@keelson/webhook';

const ReplicationController: Kind = defineKind({
  group: '',
  version: 'v1',
  kind: 'ReplicationController',
  plural: 'replicationcontrollers',
  namespaced: true,
});

export const builtInWorkloads: readonly Kind[] = [
  Deployment,
  StatefulSet,
  DaemonSet,
  ReplicaSet,
  ReplicationController,
  CronJob,
  Job,
  Pod,
];

/** Other projects' workloads that the controller may bind without a further grant. */
export const knativeWorkloads: readonly Kind[] = ['Service', 'Configuration'].map((kind) =>
  defineKind({ group: 'serving.knative.dev', version: 'v1', kind, plural: `${kind.toLowerCase()}s`, namespaced: true }),
);

export const grantedWorkloads: readonly Kind[] = [...builtInWorkloads, ...knativeWorkloads];

/** Whether the pods of a kind are fixed when it is created. */
export function isImmutable({ apiVersion, kind }: KindName): boolean {
  const { group } = parseApiVersion(apiVersion);
  return [Job, Pod].some((fixed) => fixed.group === group && fixed.kind === kind);
}

/** The writes of a kind that the webhook must see. */
export function intercepted(kind: Kind): ScopedKind {
  const { group, version, plural } = kind;
  return { group, version, plural, operations: isImmutable(kind) ? ['CREATE'] : ['CREATE', 'UPDATE'] };
}
