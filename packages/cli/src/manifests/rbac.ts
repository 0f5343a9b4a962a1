import type { KubeObject } from '@keelson/kube';
import type { Outline, OutlinedRule } from '@keelson/runtime';
import { policyOf } from './rules.js';

const apiGroup = 'rbac.authorization.k8s.io';
export const RBAC_VERSION: string = `${apiGroup}/v1`;
const apiVersion = RBAC_VERSION;

/** Two installations share no role, and a program called `view` or `admin` replaces none of Kubernetes' own. */
export const roleName = ({ systemNamespace, name }: Outline, ...more: string[]): string =>
  [systemNamespace, name, ...more].join(':');

function binding(outline: Outline, role: KubeObject, namespace: string | undefined): KubeObject {
  const { name } = role.metadata;
  const object = {
    apiVersion,
    kind: namespace ? 'RoleBinding' : 'ClusterRoleBinding',
    metadata: { name, ...(namespace && { namespace }) },
    roleRef: { apiGroup, kind: role.kind, name },
    subjects: [{ kind: 'ServiceAccount', name: outline.name, namespace: outline.systemNamespace }],
  };
  return object;
}

function roles(outline: Outline, name: string, declared: readonly OutlinedRule[]): KubeObject[] {
  return [...policyOf(declared)].flatMap(([namespace, rules]) => {
    const metadata = { name, ...(namespace && { namespace }) };
    const role = { apiVersion, kind: namespace ? 'Role' : 'ClusterRole', metadata, rules };
    return [role, binding(outline, role, namespace)];
  });
}

/** It has no `rules`: Kubernetes writes those, and a manifest that set them would fight it. */
function aggregatedRole(outline: Outline): KubeObject[] {
  if (outline.aggregates.length === 0) return [];
  const selectors = new Map(outline.aggregates.map((matchLabels) => [JSON.stringify(matchLabels), { matchLabels }]));
  const role = {
    apiVersion,
    kind: 'ClusterRole',
    metadata: { name: roleName(outline, 'aggregated') },
    aggregationRule: { clusterRoleSelectors: [...selectors.values()] },
  };
  const namespaces = outline.options.namespace?.split(',') ?? [undefined];
  return [role, ...namespaces.map((namespace) => binding(outline, role, namespace))];
}

/** The ServiceAccount, and all that it may do. */
export function accessOf(outline: Outline): KubeObject[] {
  const metadata = { name: outline.name, namespace: outline.systemNamespace };
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    ...roles(outline, roleName(outline), outline.rules),
    ...aggregatedRole(outline),
  ];
}

export interface Grant {
  readonly name: string;
  readonly description: string;
  readonly objects: KubeObject[];
}

/** Declarations with one name are one grant. */
export function grantsOf(outline: Outline): Grant[] {
  return [...new Set(outline.grants.map(({ name }) => name))].toSorted().map((name) => {
    const same = outline.grants.filter((grant) => grant.name === name);
    const rules = same.flatMap((grant) => grant.rules);
    return {
      name,
      description: [...new Set(same.map(({ description }) => description))].join('\n'),
      objects: roles(outline, roleName(outline, 'optional', name), rules),
    };
  });
}
