import { controllerOf, formatKey, parseApiVersion, type KubeObject, type ObjectKey } from '@keelson/kube';
import { PROGRAM_LABEL } from '../program-label.js';
import type { StoredObject } from './context.js';

/** Names the controller that applied a child: `v1 <controller> <digest of the applied fields' names>`. */
export const CHILD_ANNOTATION = 'keelson.dev/child';
/**
 * Identifies the owner after a restore that drops UIDs and ownerReferences: `<kind and group>/<name>/<child's key>`.
 * The child's key distinguishes the child from a copy of it. That key includes a namespace only if the owner is
 * cluster-scoped, so that an owner and its children can be restored into another namespace.
 */
export const OWNER_ANNOTATION = 'keelson.dev/owner';

/** The object that a run reconciles, and the program and controller that apply its children. */
export interface ChildOwner {
  readonly owner: StoredObject;
  readonly program: string;
  readonly controller: string;
}

function nameOf({ apiVersion, kind }: Pick<KubeObject, 'apiVersion' | 'kind'>, name: string): string {
  const { group } = parseApiVersion(apiVersion);
  return `${kind}${group ? `.${group}` : ''}/${name}`;
}

export const formatChildAnnotation = (controller: string, digest: string): string => `v1 ${controller} ${digest}`;

export const recordedController = (child: StoredObject): string | undefined =>
  child.metadata.annotations?.[CHILD_ANNOTATION]?.split(' ')[1];

export function formatOwnerAnnotation(owner: StoredObject, child: ObjectKey): string {
  return `${nameOf(owner, owner.metadata.name)}/${owner.metadata.namespace ? child.name : formatKey(child)}`;
}

/**
 * Indexes children by their owner's name and their controller, since an orphan no longer has its owner's UID. A child
 * does not say whether its owner is namespaced, so it is indexed both with and without its namespace.
 */
export function ownerIndex(child: StoredObject): string[] {
  const { namespace, annotations } = child.metadata;
  const reference = controllerOf(child);
  const name = reference ? nameOf(reference, reference.name) : annotations?.[OWNER_ANNOTATION]?.split('/', 2).join('/');
  if (!name) return [];
  const value = `${name} ${recordedController(child)}`;
  return namespace ? [value, `${namespace}/${value}`] : [value];
}

export function ownerIndexValue({ owner, controller }: ChildOwner): string {
  return `${formatKey({ namespace: owner.metadata.namespace, name: nameOf(owner, owner.metadata.name) })} ${controller}`;
}

export function isControlledBy(child: StoredObject, owner: StoredObject): boolean {
  const reference = controllerOf(child);
  return !!reference && reference.uid === owner.metadata.uid;
}

/** Whether an orphan belonged to this owner. A terminating owner adopts nothing, since it may orphan on purpose. */
export function mayAdopt(child: StoredObject, { owner, program, controller }: ChildOwner): boolean {
  if (controllerOf(child) || owner.metadata.deletionTimestamp || recordedController(child) !== controller) return false;
  const label = child.metadata.labels?.[PROGRAM_LABEL];
  const recorded = child.metadata.annotations?.[OWNER_ANNOTATION];
  if (recorded === undefined) return label === program;
  return recorded === formatOwnerAnnotation(owner, child.metadata) && (label ?? program) === program;
}

/** Whether an author may ask to adopt an object. Two owners of one program would take it from each other without end. */
export function isUnclaimed({ metadata }: StoredObject, { owner, program }: ChildOwner): boolean {
  if (metadata.deletionTimestamp || owner.metadata.deletionTimestamp) return false;
  return (
    metadata.labels?.[PROGRAM_LABEL] !== program || !metadata.ownerReferences?.some(({ controller }) => controller)
  );
}

/** Whether `list()` returns this child, once the cache has it. */
export function isListed(child: StoredObject, parent: ChildOwner): boolean {
  const { labels, annotations } = child.metadata;
  if (labels?.[PROGRAM_LABEL] !== parent.program || recordedController(child) !== parent.controller) return false;
  return (
    isControlledBy(child, parent.owner) || (annotations?.[OWNER_ANNOTATION] !== undefined && mayAdopt(child, parent))
  );
}
