import type { Frozen } from '@keelson/kube';
import { Deployment, Pod } from '@keelson/kube/kinds';
import { isPodReady } from '../memory/index.js';
import {
  condition,
  create,
  digestOf,
  freeName,
  hasEnded,
  podFrom,
  podsOf,
  remove,
  report,
  type Action,
  type ClusterView,
} from './actions.js';

const HASH = 'pod-template-hash';

/** A Deployment owns its Pods directly here. An old Pod goes once a new one is ready in its place. */
export function deploymentActions(deployment: Frozen<Deployment>, view: ClusterView): Action[] {
  const { metadata, spec } = deployment;
  if (!spec?.template) return [];
  const { replicas = 1, template, strategy, paused } = spec;
  const hash = digestOf(template);
  const all = podsOf(view, deployment).filter((pod) => !pod.metadata.deletionTimestamp);
  const pods = all.filter((pod) => !hasEnded(pod));
  const updated = pods.filter((pod) => pod.metadata.labels?.[HASH] === hash);
  const old = paused ? [] : pods.filter((pod) => !updated.includes(pod));
  const ready = pods.filter(isPodReady).length;
  const recreates = strategy?.type === 'Recreate';

  const surplus = [
    ...all.filter(hasEnded),
    ...updated.slice(replicas),
    ...old.filter((pod) => recreates || !isPodReady(pod) || ready > replicas).slice(0, 1),
  ];
  const isShort =
    (paused ? pods : updated).length < replicas && (recreates ? old.length === 0 : pods.length <= replicas);
  const name = isShort && freeName(view, deployment, `${metadata.name}-${hash}`);
  const isRolledOut = pods.length === replicas && updated.length === replicas && ready === replicas;
  const isAvailable = ready >= replicas - (recreates ? 0 : Math.floor(replicas / 4));
  return [
    ...report(Deployment, deployment, {
      observedGeneration: metadata.generation,
      replicas: pods.length,
      updatedReplicas: updated.length,
      readyReplicas: ready,
      availableReplicas: ready,
      unavailableReplicas: Math.max(0, replicas - ready),
      conditions: [
        condition(
          'Available',
          isAvailable,
          isAvailable ? 'MinimumReplicasAvailable' : 'MinimumReplicasUnavailable',
          view.now,
        ),
        condition('Progressing', true, isRolledOut ? 'NewReplicaSetAvailable' : 'ReplicaSetUpdated', view.now),
      ],
    }),
    ...surplus.map(remove),
    ...(name ? [create(Pod, podFrom(deployment, template, name, { [HASH]: hash }))] : []),
  ];
}
