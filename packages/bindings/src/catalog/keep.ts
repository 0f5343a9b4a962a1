import type { RecordedBinding } from '../bind/index.js';
import type { Catalog } from './catalog.js';

/**
 * Decides for `bind` about a binding that a workload has and the catalog would not give it. It goes only if we know
 * better than whoever put it there. `vouched` are bindings that a reconciler holds now.
 */
export function keeper(
  catalog: Catalog,
  namespace: string,
  vouched: readonly RecordedBinding[] = [],
): (recorded: RecordedBinding) => boolean {
  return (recorded) => {
    const entry = catalog.get(namespace, recorded.id);
    // Helm applies a rendered workload before its binding, and some users never apply that at all.
    if (!entry) return recorded.rendered || !catalog.hasSeen(recorded);
    if (!entry.deleting && entry.problems.length > 0) return true;
    // Nothing comes after a deletion. A record restored from another cluster may have a version that never comes.
    const sameBinding = entry.revision?.uid === recorded.revision?.uid;
    const certain = sameBinding ? entry.deleting : vouched.some(({ id }) => id === entry.id);
    return !certain && !catalog.hasSeen(recorded);
  };
}
