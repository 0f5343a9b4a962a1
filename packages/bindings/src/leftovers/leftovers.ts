import { ownValue, type Frozen, type KindName, type KubeObject } from '@keelson/kube';
import { readRecord, type RecordedBinding } from '../bind/index.js';
import { readStored } from '../bind/record.js';
import { groupKind } from '../bind/shape.js';
import type { Catalog } from '../catalog/catalog.js';
import { restoreDeadline } from '../catalog/restore.js';

export interface CarriedBinding extends RecordedBinding {
  /** Until when the workload keeps the binding if that does not exist. */
  readonly restoreDeadline: number | undefined;
}

/** All that is cached of a workload in order to find leftovers. */
export interface CarrierWorkload extends KubeObject {
  carried?: CarriedBinding[];
}

/** What the ledger lists without a revision was rendered offline, and never had a binding in the cluster. */
export function toCarrier(workload: Frozen<KubeObject>): CarrierWorkload {
  const { apiVersion, kind, metadata } = workload;
  const carried = readRecord(workload)
    .bindings.filter(({ id, revision }) => revision || !ownValue(readStored(workload).ledger?.bindings, id))
    .map(({ id, revision }) => ({ id, revision, restoreDeadline: restoreDeadline(workload, id) }));
  const { name, namespace } = metadata;
  return { apiVersion, kind, metadata: { name, namespace }, ...(carried.length > 0 && { carried }) };
}

/** The bindings of a workload that the catalog would not look for in it. The catalog may just be behind. */
export function orphansOf(catalog: Catalog, carrier: Frozen<CarrierWorkload>): CarriedBinding[] {
  const isOwnKind = (kind: KindName): boolean => groupKind(kind) === groupKind(carrier);
  return (carrier.carried ?? []).filter(
    (recorded) =>
      catalog.serves(recorded.id) && !catalog.get(carrier.metadata.namespace ?? '', recorded.id)?.kinds.some(isOwnKind),
  );
}

/** How much longer a restore has to create a binding that a workload carries. It is 0 for a binding that exists. */
export function restoreWaitMs(
  catalog: Catalog,
  { metadata }: Frozen<CarrierWorkload>,
  binding: CarriedBinding,
  now: number,
): number {
  if (catalog.get(metadata.namespace ?? '', binding.id)) return 0;
  return Math.max(0, (binding.restoreDeadline ?? now) - now);
}

/**
 * The bindings of a workload that no reconciler will remove: they are deleted, or no longer bind its kind. A workload
 * that was restored without its ledger is written at once. That keeps the binding and writes a ledger, without which
 * the next update would look like a rollback.
 */
export function leftoversOf(catalog: Catalog, carrier: Frozen<CarrierWorkload>, now: number): CarriedBinding[] {
  return orphansOf(catalog, carrier).filter(
    (binding) =>
      catalog.hasSeen(carrier.metadata.namespace, binding) &&
      (!binding.revision || restoreWaitMs(catalog, carrier, binding, now) === 0),
  );
}

/**
 * Whether a record came from another cluster, as with a restored backup: it names a version of its binding that is
 * later than the workload's own. The catalog may never see that version.
 */
export function isFromAnotherCluster(
  { revision }: Frozen<RecordedBinding>,
  { metadata }: Frozen<CarrierWorkload>,
): boolean {
  return Number(revision?.resourceVersion) > Number(metadata.resourceVersion);
}
