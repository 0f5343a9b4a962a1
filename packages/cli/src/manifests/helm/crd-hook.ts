import type { KubeObject } from '@keelson/kube';
import type { Job, PodSpec } from '@keelson/kube/kinds';
import { crdsOf, type Outline } from '@keelson/runtime';
import { accessOf } from '../rbac.js';
import { podOf, type Launch } from '../workload.js';

// Helm would roll CRDs back with a release, after which the API server drops the newer fields. And where it renders with
// no cluster, as in Argo CD, it cannot tell whose a CRD is. So the program installs them, in a Job that runs as a hook.

const DEADLINE_S = 600;
/** Where hooks are applied as plain objects, the finished Job must go before another can take its name. */
const KEPT_S = 300;
/** Kubernetes copies a Job's name into a label, whose value has at most this many characters. */
const MAX_NAME = 63;
const SUFFIX = '-crds';

/** Helm makes hooks in the order of their weights, and deletes them all once the last has succeeded. */
function asHook(object: KubeObject, weight: number): KubeObject {
  const annotations = {
    'helm.sh/hook': 'pre-install,pre-upgrade',
    'helm.sh/hook-weight': String(weight),
    'helm.sh/hook-delete-policy': 'before-hook-creation,hook-succeeded',
    ...(object.kind === 'Job' && { 'helm.sh/hook-output-log-policy': 'hook-succeeded,hook-failed' }),
  };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

/** The program's Pod without ports, probes or volumes: the Job serves nothing, and the Secrets may not exist yet. */
function jobPodOf(outline: Outline, launch: Launch): PodSpec {
  const { volumes: _volumes, topologySpreadConstraints: _spread, ...pod } = podOf(outline, launch);
  const containers = pod.containers.map(
    ({ ports: _ports, livenessProbe: _live, readinessProbe: _ready, volumeMounts: _mounts, ...container }) => container,
  );
  return { ...pod, containers, restartPolicy: 'Never' };
}

/** The Job and its rights, or nothing for a program without CRDs. The templates add `--crds-only`. */
export function crdHookOf(program: Outline, launch: Launch): KubeObject[] {
  const names = crdsOf(program).map(({ metadata }) => metadata.name);
  if (names.length === 0) return [];
  const name = program.name.slice(0, MAX_NAME - SUFFIX.length) + SUFFIX;
  const rule = { group: 'apiextensions.k8s.io', resource: 'customresourcedefinitions', names };
  const outline = { ...program, name, rules: [{ ...rule, verbs: ['get', 'create', 'patch'] }], aggregates: [] };
  const job: Job = {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name, namespace: program.systemNamespace },
    spec: {
      backoffLimit: 2,
      activeDeadlineSeconds: DEADLINE_S,
      ttlSecondsAfterFinished: KEPT_S,
      // Under a name of its own, the Pod is in no Service and no disruption budget.
      template: { metadata: { labels: { 'app.kubernetes.io/name': name } }, spec: jobPodOf(outline, launch) },
    },
  };
  return [...accessOf(outline).map((object) => asHook(object, -1)), asHook(job, 0)];
}
