import type { Clock, Frozen, KubeObject } from '@keelson/kube';
import type { RecordedBinding } from '../bind/index.js';
import type { Catalog } from './catalog.js';
import { restoreDeadline } from './restore.js';

/**
 * Makes `bind`'s `keep` option, for bindings that a workload has and the catalog would not give it. One is removed only
 * if the catalog is at least as new as the record. `stored` is the workload as the API server has it, or nothing if it
 * is being created. `confirmed` are bindings that a reconciler has just seen.
 */
export function shouldKeep(
  { catalog, clock }: { readonly catalog: Catalog; readonly clock: Clock },
  namespace: string,
  stored: Frozen<KubeObject> | undefined,
  confirmed: readonly RecordedBinding[] = [],
): (recorded: RecordedBinding) => boolean {
  const awaitsRestore = (id: string): boolean => {
    const deadline = stored && restoreDeadline(stored, id);
    return deadline !== undefined && clock.now() < deadline;
  };
  return (recorded) => {
    const entry = catalog.get(namespace, recorded.id);
    // The cache may still show a binding that is gone. If it is not gone, its finalizer or `binding-leftovers` unbinds.
    if (!stored && (!entry || entry.deleting)) return true;
    // Helm applies a rendered workload before its binding, and some users never apply that at all.
    if (!entry) return recorded.rendered || !catalog.hasSeen(namespace, recorded) || awaitsRestore(recorded.id);
    if (!entry.deleting && entry.problems.length > 0) return true;
    // A deletion is a binding's last state. A record restored from another cluster may name a version that we never see.
    const sameBinding = entry.revision?.uid === recorded.revision?.uid;
    const certain = sameBinding ? entry.deleting : confirmed.some(({ id }) => id === entry.id);
    return !certain && !catalog.hasSeen(namespace, recorded);
  };
}
