import {
  controllerOf,
  isNotFound,
  ownValue,
  resourceName,
  thaw,
  type Kind,
  type LabelSelector,
  type OwnerReference,
} from '@keelson/kube';
import { Job, Pod, ReplicaSet } from '@keelson/kube/kinds';
import type { ChildrenContext, StoredObject } from './context.js';

/** What the objects of a workload kind control, which runs until it is deleted. */
const CONTROLLED: Readonly<Record<string, Kind>> = {
  'statefulsets.apps': Pod,
  'daemonsets.apps': Pod,
  'replicasets.apps': Pod,
  'jobs.batch': Pod,
  'deployments.apps': ReplicaSet,
  'cronjobs.batch': Job,
};

export const controlledKindOf = (kind: Kind): Kind | undefined => ownValue(CONTROLLED, resourceName(kind));

/**
 * Makes the child's owner a second owner of what the child controls. If that owner is deleted before a new child has
 * adopted the orphans, they then go with it, and do not run on for ever.
 */
export async function shareDependents(
  { dependents }: ChildrenContext,
  child: StoredObject,
  owner: StoredObject,
): Promise<void> {
  const { selector } = (Reflect.get(child, 'spec') ?? {}) as { selector?: LabelSelector };
  const { name, uid = '' } = owner.metadata;
  const reference = { apiVersion: owner.apiVersion, kind: owner.kind, name, uid };
  for (const found of (await dependents?.list({ namespace: child.metadata.namespace, selector })) ?? []) {
    const { ownerReferences = [], resourceVersion } = found.metadata;
    if (controllerOf(found)?.uid !== child.metadata.uid || ownerReferences.some((one) => one.uid === uid)) continue;
    const metadata = { resourceVersion, ownerReferences: [...thaw<OwnerReference[]>(ownerReferences), reference] };
    await dependents
      ?.patch(found.metadata, { metadata })
      .catch((error: unknown) => isNotFound(error) || Promise.reject(error));
  }
}
