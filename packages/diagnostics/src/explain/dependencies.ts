import { formatKey, parseKey, resourceName, type ObjectKey } from '@keelson/kube';
import { answersTo, type TrackedRead } from '../journal/dependencies.js';
import { refTo, type InspectedProgram } from './inspected-program.js';
import { unselectedIn } from './live-reads.js';
import type { Dependency } from './model.js';

const MAX_OBJECTS = 20;
/** An object is listed under the narrowest read that finds it. */
const ORDER = ['name', 'selector', 'index', 'availability'];

/** What some reads depend on now. Each object is listed, and counted, once. */
export function describeReads(program: InspectedProgram, reads: readonly TrackedRead[]): Promise<Dependency[]> {
  const [asked, listed] = [new Set<string>(), new Set<string>()];
  const isNew = (seen: Set<string>, id: string): boolean => !seen.has(id) && !!seen.add(id);
  const ordered = reads.map((read) => ({ ...read, found: answersTo(read) }));
  // Two caches of one kind can answer the same question, and one of them may lack the object.
  ordered.sort(
    (a, b) => ORDER.indexOf(a.query.by) - ORDER.indexOf(b.query.by) || Number(!a.found[0]) - Number(!b.found[0]),
  );
  let liveReads = 0;
  const described = ordered.map(async ({ source, query, found }): Promise<Dependency[]> => {
    const { kind, cache } = source;
    const resource = cache ? resourceName(cache.kind) : kind;
    const head = { kind, query: source.describe(query) };
    if (!isNew(asked, `${resource} ${head.query} ${query.by === 'index' ? query.value : ''}`)) return [];
    if (!cache) return [{ ...head, objects: [], total: 0, repeated: 0 }];
    if (query.by === 'name' && found.length === 0) {
      const key = parseKey(query.key);
      const uncertain = cache.selector ? { selector: cache.selector, certain: false } : undefined;
      const unselected = uncertain && ++liveReads <= MAX_OBJECTS ? await unselectedIn(program, cache, key) : uncertain;
      return [
        { ...head, objects: [{ ...refTo(cache.kind, key), missing: !unselected, unselected }], total: 1, repeated: 0 },
      ];
    }
    const fresh: ObjectKey[] = found
      .map(({ metadata }) => metadata)
      .filter((key) => isNew(listed, `${resource} ${formatKey(key)}`));
    const objects = fresh.slice(0, MAX_OBJECTS).map((key) => ({ ...refTo(cache.kind, key), missing: false }));
    return [{ ...head, objects, total: found.length, repeated: found.length - fresh.length }];
  });
  return Promise.all(described).then((lists) => lists.flat());
}
