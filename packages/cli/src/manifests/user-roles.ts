import { isRecord, type KubeObject } from '@keelson/kube';
import type { CustomResourceDefinition } from '@keelson/kube/kinds';
import type { Outline, OutlinedRule } from '@keelson/runtime';
import { RBAC_VERSION, roleName } from './rbac.js';
import { policyOf } from './rules.js';

export const AGGREGATE_TO = 'rbac.authorization.k8s.io/aggregate-to-';

const READS = ['get', 'list', 'watch'];
const ROLES = {
  view: { verbs: READS, joins: ['view', 'edit', 'admin'] },
  edit: { verbs: ['create', 'delete', 'deletecollection', 'patch', 'update'], joins: ['edit', 'admin'] },
};

/** What Kubernetes' `edit` role may write, by API group. */
const EDITABLE: Readonly<Record<string, readonly string[]>> = {
  '': ['configmaps', 'events', 'persistentvolumeclaims', 'pods', 'secrets', 'serviceaccounts', 'services'],
  apps: ['daemonsets', 'deployments', 'replicasets', 'statefulsets'],
  autoscaling: ['horizontalpodautoscalers'],
  batch: ['cronjobs', 'jobs'],
  'coordination.k8s.io': ['leases'],
  'networking.k8s.io': ['ingresses', 'networkpolicies'],
  policy: ['poddisruptionbudgets'],
};

/** Whether an object's author could gain something by having the program use this right. */
function exceedsEditors({ name, crds }: Outline, { group, resource, verbs, names }: OutlinedRule): boolean {
  const ownObjects = [name, `${name}-webhook`, ...crds.map(({ metadata }) => metadata.name)];
  if (names?.every((each) => ownObjects.includes(each))) return false;
  if (group === '' && resource === 'secrets') return verbs.some((verb) => verb !== 'create');
  if (verbs.every((verb) => READS.includes(verb)) || EDITABLE[group]?.includes(resource)) return false;
  const crd = definitionsOf(crds).find(({ metadata }) => metadata.name === `${resource.split('/')[0]}.${group}`);
  return crd?.spec.scope !== 'Namespaced';
}

const definitionsOf = (crds: Outline['crds']): readonly CustomResourceDefinition[] =>
  crds as CustomResourceDefinition[];

/** Whether a schema has a field that is named like a namespace, or takes fields that it does not name. */
function mayNameNamespace(schema: unknown): boolean {
  if (Array.isArray(schema)) return schema.some(mayNameNamespace);
  if (!isRecord(schema)) return false;
  const fields = Object.keys(isRecord(schema['properties']) ? schema['properties'] : {});
  if (schema['x-kubernetes-preserve-unknown-fields'] || fields.some((field) => /namespace/i.test(field))) return true;
  return Object.values(schema).some(mayNameNamespace);
}

/** Whether whoever writes an object of this kind stays within its namespace, and cannot write its status. */
function confinesAuthors({ spec }: CustomResourceDefinition): boolean {
  return spec.versions.every(({ schema, subresources }) => {
    const { status, ...properties } = schema?.openAPIV3Schema?.properties ?? {};
    return (!status || subresources?.status) && !mayNameNamespace({ ...schema?.openAPIV3Schema, properties });
  });
}

/**
 * The ClusterRoles that add the program's kinds to Kubernetes' `view`, `edit` and `admin`. Unless the program declares a
 * `UserAccess`, a namespaced kind can be viewed, and can be edited only if that gives an editor no further reach.
 */
export function userRolesOf(outline: Outline): KubeObject[] {
  const lendsRights = outline.aggregates.length > 0 || outline.rules.some((rule) => exceedsEditors(outline, rule));
  const levelOf = (crd: CustomResourceDefinition): string => {
    const declared = outline.userAccess?.[crd.metadata.name];
    if (declared || crd.spec.scope !== 'Namespaced') return declared ?? 'none';
    return !lendsRights && confinesAuthors(crd) ? 'edit' : 'view';
  };
  return Object.entries(ROLES).flatMap(([role, { verbs, joins }]) => {
    const granted = definitionsOf(outline.crds).filter((crd) => [role, 'edit'].includes(levelOf(crd)));
    const rules = policyOf(granted.map(({ spec }) => ({ group: spec.group, resource: spec.names.plural, verbs }))).get(
      '',
    );
    const labels = Object.fromEntries(joins.map((target) => [AGGREGATE_TO + target, 'true']));
    const metadata = { name: roleName(outline, role), labels };
    return rules ? { apiVersion: RBAC_VERSION, kind: 'ClusterRole', metadata, rules } : [];
  });
}
