import { ownValue, type Frozen, type KindName, type KubeObject } from '@keelson/kube';
import { readRecord, type RecordedBinding } from '../bind/index.js';
import { readStored } from '../bind/record.js';
import { groupKind } from '../bind/shape.js';
import type { Catalog } from '../catalog/catalog.js';

/** All that is cached of a workload in order to find leftovers. */
export interface Carrier extends KubeObject {
  carried?: RecordedBinding[];
}

/** What the ledger lists without a revision was rendered offline, and never had a binding in the cluster. */
export function toCarrier(workload: Frozen<KubeObject>): Carrier {
  const { apiVersion, kind, metadata } = workload;
  const carried = readRecord(workload).bindings.filter(
    ({ id, revision }) => revision || !ownValue(readStored(workload).ledger?.bindings, id),
  );
  const { name, namespace } = metadata;
  return { apiVersion, kind, metadata: { name, namespace }, ...(carried.length > 0 && { carried }) };
}

/** The bindings of a workload that the catalog would not look for in it. The catalog may just be behind. */
export function straysOf(catalog: Catalog, carrier: Frozen<Carrier>): RecordedBinding[] {
  const isOwnKind = (kind: KindName): boolean => groupKind(kind) === groupKind(carrier);
  return (carrier.carried ?? []).filter(
    (recorded) =>
      catalog.serves(recorded.id) && !catalog.get(carrier.metadata.namespace ?? '', recorded.id)?.kinds.some(isOwnKind),
  );
}

/** Those that no reconciler will look for: they are gone, or have done with its kind. */
export function leftoversOf(catalog: Catalog, carrier: Frozen<Carrier>): RecordedBinding[] {
  return straysOf(catalog, carrier).filter((recorded) => catalog.hasSeen(recorded));
}

/**
 * Whether a record came from another cluster, as with a restored backup: it names a version of its binding that is later
 * than the workload's own. The catalog may never see that version.
 */
export function isRestored({ revision }: Frozen<RecordedBinding>, { metadata }: Frozen<Carrier>): boolean {
  return Number(revision?.resourceVersion) > Number(metadata.resourceVersion);
}
