import {
  formatKey,
  parseApiVersion,
  parseKey,
  type Frozen,
  type KindName,
  type KubeObject,
  type ObjectKey,
} from '@keelson/kube';
import type { Tracker } from '@keelson/tracker';

export type TrackedRead = ReturnType<Tracker['dependenciesOf']>[number];

/** The objects that a read would find now. */
export function answersTo({ source: { cache }, query }: TrackedRead): Frozen<KubeObject>[] {
  if (!cache) return [];
  try {
    if (query.by === 'selector') return cache.list(query);
    if (query.by === 'index') return cache.byIndex(query.index, query.value);
    const found = query.by === 'name' && cache.covers(parseKey(query.key).namespace) && cache.get(parseKey(query.key));
    return found ? [found] : [];
  } catch {
    // The cache refused the run's read in the same way, and the run's error says why.
    return [];
  }
}

/** The keys that have read an object, in any version of its kind, or wait for it by name. */
export function dependantsOf(
  tracker: Tracker,
  { apiVersion, kind, metadata }: KindName & { readonly metadata: ObjectKey },
): { controller: string; key: string }[] {
  const { group } = parseApiVersion(apiVersion);
  const found = new Map<string, { controller: string; key: string }>();
  for (const source of tracker.sources) {
    const { cache } = source;
    if (cache?.kind.kind !== kind || cache.kind.group !== group) continue;
    if (!cache.covers(metadata.namespace) || (cache.kind.namespaced && !metadata.namespace)) continue;
    const object = cache.get(metadata);
    const name = cache.kind.namespaced ? formatKey(metadata) : metadata.name;
    for (const { dependant, key } of object ? source.matching(object) : source.naming(name)) {
      found.set(`${dependant.name} ${key}`, { controller: dependant.name, key });
    }
  }
  return [...found.values()];
}
