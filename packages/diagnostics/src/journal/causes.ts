import type { Cause } from '@keelson/injection';
import { jsonEqual } from '@keelson/kube';
import { BOUNDS, type RecordedCause } from './records.js';

function alike(a: Cause, b: Cause): boolean {
  if (a.type !== b.type) return false;
  if (a.type === 'source') return 'source' in b && a.source === b.source;
  if (!('object' in a && 'object' in b)) return true;
  return a.uid === b.uid && a.change === b.change && jsonEqual(a.object, b.object) && jsonEqual(a.paths, b.paths);
}

function recorded(cause: Cause, at: number): RecordedCause {
  if (!('object' in cause)) return { ...cause, at, count: 1, versions: [] };
  // The copy leaves out the objects before and after the change.
  const { type, object, change, paths, selector, uid, resourceVersion } = cause;
  const versions = resourceVersion ? [resourceVersion] : [];
  return { type, object, change, paths, selector, uid, resourceVersion, at, count: 1, versions };
}

/** All that the queue merges into one run. */
export class Causes {
  readonly list: RecordedCause[] = [];
  omitted = 0;

  add(cause: Cause, at: number): void {
    const { list } = this;
    const twin = list.find((known) => alike(known, cause));
    if (twin) this.#merge(twin, 'object' in cause ? cause.resourceVersion : undefined);
    // A flood of one type must not hide another.
    else if (list.length < BOUNDS.causes || !list.some(({ type }) => type === cause.type))
      list.push(recorded(cause, at));
    else this.omitted++;
  }

  #merge(twin: RecordedCause, version: string | undefined): void {
    // One change reaches a key once for each read, and each cache, that it concerns.
    if (version && twin.versions.includes(version)) return;
    twin.count++;
    if (version)
      Object.assign(twin, { resourceVersion: version, versions: [...twin.versions, version].slice(-BOUNDS.versions) });
  }
}
