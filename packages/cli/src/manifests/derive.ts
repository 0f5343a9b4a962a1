import type { KubeObject } from '@keelson/kube';
import { crdsOf, NEVER_PRUNED, type Outline } from '@keelson/runtime';
import { flowControlOf } from './flow-control.js';
import { accessOf, grantsOf, type Grant } from './rbac.js';
import { userRolesOf } from './user-roles.js';
import { workloadOf, type Launch } from './workload.js';

/** A program's objects, by how long they should stay. */
export interface Manifests {
  /** The program's. */
  readonly name: string;
  /** Other programs may live in it. */
  readonly namespace: KubeObject[];
  /** Deleting one deletes users' objects. */
  readonly crds: KubeObject[];
  /** What uninstalling removes. */
  readonly program: KubeObject[];
  readonly grants: Grant[];
}

const USER_ROLES = "Adds the program's kinds to Kubernetes' view, edit and admin roles.";

/** It is the same for every program, so that those that share it do not fight over it. */
function namespaceOf(name: string): KubeObject[] {
  if (name === 'default' || name.startsWith('kube-')) return [];
  // Any other namespace may hold pods that are not ours to restrict.
  const labels = name === 'keelson-system' ? { 'pod-security.kubernetes.io/enforce': 'restricted' } : undefined;
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name, ...(labels && { labels }), annotations: NEVER_PRUNED } },
  ];
}

export function deriveManifests(outline: Outline, launch: Launch): Manifests {
  const labelled = (object: KubeObject): KubeObject => ({
    ...object,
    metadata: { ...object.metadata, labels: { ...outline.podLabels, ...object.metadata.labels } },
  });
  const program = [...accessOf(outline), ...workloadOf(outline, launch), ...outline.webhooks.objects];
  const userRoles = { name: 'user-roles', description: USER_ROLES, objects: userRolesOf(outline) };
  // These are cluster-scoped, so for a program whose other objects are all namespaced, they are optional.
  const clusterWide = [flowControlOf(outline), userRoles].filter(({ objects }) => objects.length > 0);
  const [included, optional] = program.every(({ metadata }) => metadata.namespace)
    ? [[], clusterWide]
    : [clusterWide, []];
  return {
    name: outline.name,
    namespace: namespaceOf(outline.systemNamespace),
    crds: crdsOf(outline),
    program: [...program, ...included.flatMap(({ objects }) => objects)].map(labelled),
    grants: [...grantsOf(outline), ...optional].map((grant) => ({
      ...grant,
      objects: grant.objects.map(labelled),
    })),
  };
}
