import { controllerOf, matchesSelector, type Frozen, type Kind } from '@keelson/kube';
import { Deployment, Job, PersistentVolumeClaim, Pod, PodDisruptionBudget, StatefulSet } from '@keelson/kube/kinds';
import { isPodReady, type Stored } from '../memory/index.js';
import { report, WORKLOADS, type Action, type ClusterView } from './actions.js';
import { deploymentActions } from './deployment.js';
import { jobActions } from './job.js';
import { kubeletActions, type PodBehavior } from './kubelet.js';
import { statefulSetActions } from './stateful-set.js';

/** The kinds that the stand-in reads and writes. */
export const WORKLOAD_KINDS: readonly Kind[] = [
  Deployment,
  StatefulSet,
  Job,
  Pod,
  PodDisruptionBudget,
  PersistentVolumeClaim,
];

/** Steers what becomes of Pods. */
export interface WorkloadOptions {
  /** Says what becomes of each Pod. It is asked again after each change, and `undefined` means `healthy`. */
  pod?(this: void, pod: Frozen<Pod>): PodBehavior | undefined;
}

function budgetActions(budget: Frozen<PodDisruptionBudget>, view: ClusterView): Action[] {
  const { metadata, spec = {} } = budget;
  const pods = view
    .list(Pod)
    .filter(
      (pod) =>
        pod.metadata.namespace === metadata.namespace &&
        spec.selector &&
        matchesSelector(spec.selector, pod.metadata.labels),
    );
  const owners = new Set(pods.map((pod) => controllerOf(pod)?.uid));
  const scales = [...view.list(Deployment), ...view.list(StatefulSet)].filter((one) => owners.has(one.metadata.uid));
  const expectedPods = scales.reduce((sum, one) => sum + (one.spec?.replicas ?? 1), 0) || pods.length;
  const count = (value: number | string = 0): number =>
    typeof value === 'number' ? value : Math.ceil((Number.parseFloat(value) * expectedPods) / 100);
  const desiredHealthy =
    spec.maxUnavailable === undefined
      ? count(spec.minAvailable)
      : Math.max(0, expectedPods - count(spec.maxUnavailable));
  const currentHealthy = pods.filter((pod) => isPodReady(pod) && !pod.metadata.deletionTimestamp).length;
  const disruptionsAllowed = Math.max(0, currentHealthy - desiredHealthy);
  const status = {
    observedGeneration: metadata.generation,
    expectedPods,
    desiredHealthy,
    currentHealthy,
    disruptionsAllowed,
  };
  return report(PodDisruptionBudget, budget, { ...status, disruptedPods: null });
}

function claimActions(claim: Frozen<PersistentVolumeClaim>): Action[] {
  return report(PersistentVolumeClaim, claim, { phase: 'Bound', capacity: claim.spec?.resources?.requests });
}

/** An object whose status a test writes by hand is left to that test. */
function isOurs({ metadata: { deletionTimestamp, managedFields = [] } }: Stored): boolean {
  return (
    !deletionTimestamp &&
    !managedFields.some(
      ({ manager, subresource }) => subresource === 'status' && manager !== WORKLOADS && manager !== 'kube-apiserver',
    )
  );
}

/** All that the workload controllers, the disruption controller, a provisioner and the kubelets could do next. */
export function workloadActions(view: ClusterView, { pod: behaviorOf }: WorkloadOptions): Action[] {
  const live = <T extends Stored>(objects: readonly T[]): T[] => objects.filter(isOurs);
  return [
    ...live(view.list(Deployment)).flatMap((one) => deploymentActions(one, view)),
    ...live(view.list(StatefulSet)).flatMap((one) => statefulSetActions(one, view)),
    ...live(view.list(Job)).flatMap((one) => jobActions(one, view)),
    ...live(view.list(PodDisruptionBudget)).flatMap((one) => budgetActions(one, view)),
    ...live(view.list(PersistentVolumeClaim)).flatMap(claimActions),
    ...live(view.list(Pod)).flatMap((one) => kubeletActions(one, behaviorOf?.(one) ?? 'healthy', view.now)),
  ];
}
