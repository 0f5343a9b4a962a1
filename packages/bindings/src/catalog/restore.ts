import { ownValue, type Frozen, type KubeObject } from '@keelson/kube';
import { managersOf, sentLedger } from '../bind/managers.js';
import { readStored } from '../bind/record.js';

/** An hour, and a margin for the difference between our clock and the API server's. */
export const RESTORE_GRACE_MS = 65 * 60_000;

/** A workload gets its `creationTimestamp` when all webhooks have answered, and by another clock than ours. */
const ADMISSION_MS = 60_000;

/**
 * Until when a stored workload keeps a binding that does not exist, in milliseconds since the epoch. A restore may
 * create a workload long before its bindings. Returns nothing if the workload cannot have been created with the
 * binding.
 *
 * The answer follows from the stored object alone, so every replica gives the same one, also after a restart.
 */
export function restoreDeadline(workload: Frozen<KubeObject>, id: string): number | undefined {
  const { uid, generation, creationTimestamp } = workload.metadata;
  if (!creationTimestamp) return undefined;
  const { record, ledger } = readStored(workload);
  const created = Date.parse(creationTimestamp);
  const { workloadUid, admittedAt = '' } = ownValue(ledger?.revisions, id) ?? {};
  // What a webhook adds has no field manager, so a manager of the ledger shows a copy that was made at once.
  const wasBoundAtCreation = (): boolean =>
    Math.abs(created - Date.parse(admittedAt)) < ADMISSION_MS && !managersOf(workload).some(sentLedger);
  // A restored workload has a new UID. A record that the ledger does not back comes from a rollback, unless it is new.
  const mayBeRestored = ownValue(ledger?.bindings, id)
    ? workloadUid !== uid && !wasBoundAtCreation()
    : generation === 1 && !!ownValue(record?.bindings, id);
  return mayBeRestored ? created + RESTORE_GRACE_MS : undefined;
}
