import { isRecord, jsonEqual, ownValue, type Frozen, type KubeObject } from '@keelson/kube';
import type { BindingRecord } from './format.js';
import { blanksOf, isUsable, podSlot, readSlot, writeSlot, type Slot } from './layout.js';
import { isBlank, put } from './path.js';
import { ledgerAnnotation, recordAnnotation, recordIn, type StoredRecord } from './record.js';
import { isBuiltIn, type WorkloadShape } from './shape.js';
import { ledgerSlot, type StrippedWorkload } from './strip.js';
import type { Revision } from './types.js';

export interface RecordContent {
  readonly record: BindingRecord;
  readonly revisions: Readonly<Record<string, Revision | undefined>>;
  readonly shape: WorkloadShape;
  /** Whether the shape is not the kind's default, and so must be stored. */
  readonly mapped: boolean;
  /** The user's workload, and the slots that got entries. */
  readonly original: unknown;
  readonly filled: readonly Slot[];
}

/** Writes the record and the ledger. */
export function writeRecord(
  workload: unknown,
  { record, revisions, shape, mapped, original, filled }: RecordContent,
): unknown {
  const recordSlot = podSlot('annotation', shape.annotations);
  const blanks = blanksOf(original, [...filled, recordSlot, ledgerSlot]);
  const ledger = {
    ...record,
    ...(Object.values(revisions).some(Boolean) && { revisions: sorted(revisions) }),
    ...(!isBlank(blanks) && { blanks: sorted(blanks) }),
    ...(mapped && { shape: sorted(shape) }),
  };
  return annotate(annotate(workload, recordSlot, recordAnnotation, record), ledgerSlot, ledgerAnnotation, ledger);
}

/**
 * Many CRDs prune the metadata of their pod template, and the record with it. This puts it back from the ledger, so
 * that its absence is no drift.
 */
export function restorePrunedRecord(
  workload: Frozen<KubeObject>,
  stored: StoredRecord,
): { workload: unknown; stored: StoredRecord } {
  const slot = podSlot('annotation', stored.shape.annotations);
  if (stored.record || !stored.ledger || isBuiltIn(workload) || !isUsable(workload, slot)) return { workload, stored };
  const record = recordIn(stored.ledger);
  return { workload: annotate(workload, slot, recordAnnotation, record), stored: { ...stored, record } };
}

function annotate(workload: unknown, slot: Slot, name: string, content: object): unknown {
  return writeSlot(workload, slot, [...readSlot(workload, slot), { name, value: JSON.stringify(content) }]);
}

function sorted(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sorted);
  if (!isRecord(value)) return value;
  const copy: Record<string, unknown> = {};
  for (const key of Object.keys(value).sort()) put(copy, key, sorted(value[key]));
  return copy;
}

export function revisionIn(side: StrippedWorkload | undefined, id: string): Revision | undefined {
  return ownValue(side?.ledger?.revisions, id);
}

/** A binding's resource version changes with each write of its status, which alone must not rewrite its workloads. */
export function nextRevision(
  id: string,
  given: Revision | undefined,
  record: BindingRecord,
  side: StrippedWorkload | undefined,
  workloadUid: string | undefined,
): Revision | undefined {
  const old = revisionIn(side, id);
  const sameSpec = !given || (given.uid === old?.uid && given.generation === old?.generation);
  if (old && sameSpec && jsonEqual(ownValue(side?.ledger?.bindings, id), ownValue(record.bindings, id))) return old;
  if (given?.uid === undefined && given?.generation === undefined) return undefined;
  const { uid, generation, resourceVersion, admittedAt } = given;
  return { uid, generation, resourceVersion, workloadUid, admittedAt };
}
