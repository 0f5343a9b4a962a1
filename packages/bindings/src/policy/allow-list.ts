import { permissionsFor, type Permission } from '@keelson/injection';
import { parseApiVersion, type KindName } from '@keelson/kube';
import { grantedWorkloads, knativeWorkloads } from '../subject/workloads.js';
import { SETTINGS_NAME } from './settings.js';

const byDefault = new Set(grantedWorkloads.map(({ kind, group }) => `${kind}.${group}`));

export const knativePermissions: readonly Permission[] = knativeWorkloads.flatMap((kind) =>
  permissionsFor(kind, ['get', 'list', 'watch', 'patch'], {}),
);

export function isAllowed({ apiVersion, kind }: KindName, more: readonly string[]): boolean {
  const { group } = parseApiVersion(apiVersion);
  return byDefault.has(`${kind}.${group}`) || more.includes(`${kind}.${group}`) || more.includes(`*.${group}`);
}

export function notAllowed({ apiVersion, kind }: KindName): string {
  return (
    `is not a kind that bindings may change. An operator can add ${kind}.${parseApiVersion(apiVersion).group} to ` +
    `subject-kinds in ConfigMap ${SETTINGS_NAME}, and grant it in a ClusterRole labelled servicebinding.io/controller=true`
  );
}
