import { controllerOf, matchesSelector, type Frozen } from '@keelson/kube';
import { PersistentVolumeClaim, Pod, StatefulSet } from '@keelson/kube/kinds';
import { isPodReady } from '../memory/index.js';
import {
  create,
  digestOf,
  hasEnded,
  ownerReferenceTo,
  patch,
  podFrom,
  podsOf,
  remove,
  report,
  type Action,
  type ClusterView,
} from './actions.js';

type Spec = NonNullable<Frozen<StatefulSet>['spec']>;

const REVISION = 'controller-revision-hash';
const ordinalOf = ({ metadata: { name } }: Frozen<Pod>): number => Number(name.slice(name.lastIndexOf('-') + 1));

/** Its claims come first, and are never deleted. */
function makePod(set: Frozen<StatefulSet>, spec: Spec, ordinal: number, revision: string, view: ClusterView): Action {
  const { namespace } = set.metadata;
  const name = `${set.metadata.name}-${ordinal}`;
  const claims = (spec.volumeClaimTemplates ?? []).map((template) => ({
    template,
    claimName: `${template.metadata?.name}-${name}`,
  }));
  const exists = (claimName: string): boolean =>
    view
      .list(PersistentVolumeClaim)
      .some(({ metadata }) => metadata.namespace === namespace && metadata.name === claimName);
  const missing = claims.find(({ claimName }) => !exists(claimName));
  if (missing) {
    const claim = {
      metadata: { namespace, name: missing.claimName, labels: spec.selector.matchLabels },
      spec: missing.template.spec,
    };
    return create(PersistentVolumeClaim, claim);
  }
  const labels = {
    [REVISION]: revision,
    'statefulset.kubernetes.io/pod-name': name,
    'apps.kubernetes.io/pod-index': String(ordinal),
  };
  const pod = podFrom(set, spec.template, name, labels);
  const volumes = [
    ...claims.map(({ template, claimName }) => ({
      name: template.metadata?.name,
      persistentVolumeClaim: { claimName },
    })),
    ...(pod.spec?.volumes ?? []),
  ];
  const whole = { ...pod, spec: { ...pod.spec, volumes, hostname: name, subdomain: spec.serviceName } };
  return create(Pod, whole);
}

function podActions(set: Frozen<StatefulSet>, spec: Spec, revision: string, view: ClusterView): Action[] {
  const { namespace, name } = set.metadata;
  const { replicas = 1, podManagementPolicy, updateStrategy } = spec;
  const neighbours = view.list(Pod).filter(({ metadata }) => metadata.namespace === namespace);
  const orphans = neighbours.filter(
    (pod) =>
      !controllerOf(pod) &&
      pod.metadata.name === `${name}-${ordinalOf(pod)}` &&
      matchesSelector(spec.selector, pod.metadata.labels),
  );
  if (orphans.length > 0)
    return orphans.map((pod) =>
      patch(Pod, pod, {
        metadata: { ownerReferences: [...(pod.metadata.ownerReferences ?? []), ...(ownerReferenceTo(set) ?? [])] },
      }),
    );

  const pods = podsOf(view, set)
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .toSorted((a, b) => ordinalOf(b) - ordinalOf(a));
  const isUp = (ordinal: number): boolean => pods.some((pod) => ordinalOf(pod) === ordinal && isPodReady(pod));
  const ordinals = Array.from({ length: replicas }, (_, ordinal) => ordinal);
  const isParallel = podManagementPolicy === 'Parallel';
  const missing = ordinals
    .filter((ordinal) => !neighbours.some(({ metadata }) => metadata.name === `${name}-${ordinal}`))
    .filter((ordinal) => isParallel || ordinals.slice(0, ordinal).every(isUp));
  const surplus = pods.filter((pod) => ordinalOf(pod) >= replicas);
  const allUp = ordinals.every(isUp);
  const partition = updateStrategy?.type === 'OnDelete' ? Infinity : (updateStrategy?.rollingUpdate?.partition ?? 0);
  const outdated = pods.filter((pod) => ordinalOf(pod) >= partition && pod.metadata.labels?.[REVISION] !== revision);
  const doomed = new Set([
    ...pods.filter(hasEnded),
    ...(isParallel ? surplus : []),
    ...(allUp ? [...surplus, ...outdated].slice(0, 1) : []),
  ]);
  return [...missing.map((ordinal) => makePod(set, spec, ordinal, revision, view)), ...[...doomed].map(remove)];
}

export function statefulSetActions(set: Frozen<StatefulSet>, view: ClusterView): Action[] {
  const { metadata, spec, status } = set;
  if (!spec?.template) return [];
  const updateRevision = `${metadata.name.slice(0, 52)}-${digestOf(spec.template)}`;
  const pods = podsOf(view, set);
  const countAt = (revision: string): number =>
    pods.filter((pod) => pod.metadata.labels?.[REVISION] === revision).length;
  const ready = pods.filter(isPodReady).length;
  const isRolledOut = countAt(updateRevision) === pods.length && ready === pods.length;
  const currentRevision = (!isRolledOut && status?.currentRevision) || updateRevision;
  return [
    ...report(StatefulSet, set, {
      observedGeneration: metadata.generation,
      replicas: pods.length,
      readyReplicas: ready,
      availableReplicas: ready,
      currentRevision,
      currentReplicas: countAt(currentRevision),
      updateRevision,
      updatedReplicas: countAt(updateRevision),
    }),
    ...podActions(set, spec, updateRevision, view),
  ];
}
