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
    if (entry && !entry.deleting && entry.problems.length > 0) return true;
    // A record that was restored from another cluster can have a version that this one will never reach.
    const foreign =
      entry && entry.revision?.uid !== recorded.revision?.uid && vouched.some(({ id }) => id === entry.id);
    return !foreign && !catalog.hasSeen(recorded);
  };
}
