import {
  controllerOf,
  isNotFound,
  jsonEqual,
  ownValue,
  resourceName,
  retryOnConflict,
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
 * Deletes a child and keeps what it controls, which gets the child's owner as an owner. If that owner is deleted before a new
 * child has adopted the orphans, they then go with it, and do not run on for ever.
 */
export async function deleteAndKeepDependents(
  { client, dependents }: ChildrenContext,
  child: StoredObject,
  owner: StoredObject,
): Promise<void> {
  const { selector } = (Reflect.get(child, 'spec') ?? {}) as { selector?: LabelSelector };
  const { namespace, uid, resourceVersion } = child.metadata;
  const {
    apiVersion,
    kind,
    metadata: { name, uid: ownerUid = '' },
  } = owner;
  const shared = new Set<string | undefined>();

  async function addOwner(isChildDeleted: boolean): Promise<void> {
    for (const found of (await dependents?.list({ namespace, selector })) ?? []) {
      if (controllerOf(found)?.uid !== uid && !shared.has(found.metadata.uid)) continue;
      shared.add(found.metadata.uid);
      const before = thaw<OwnerReference[]>(found.metadata.ownerReferences ?? []);
      const ownerReferences = before.filter((one) => !isChildDeleted || one.uid !== uid);
      if (!before.some((one) => one.uid === ownerUid)) ownerReferences.push({ apiVersion, kind, name, uid: ownerUid });
      if (jsonEqual(before, ownerReferences)) continue;
      await dependents
        ?.patch(found.metadata, { metadata: { resourceVersion: found.metadata.resourceVersion, ownerReferences } })
        .catch((error: unknown) => isNotFound(error) || Promise.reject(error));
    }
  }

  await addOwner(false);
  await client.delete(child.metadata, { preconditions: { uid, resourceVersion }, propagationPolicy: 'Orphan' });
  // If the owner is deleted now, the garbage collector removes first the owner's reference from a dependent, and then the
  // child's, so the dependent is never collected. This pass leaves only the owner's. Each of those removals can conflict.
  await retryOnConflict(() => addOwner(true), { attempts: 2 * shared.size + 3 });
}
