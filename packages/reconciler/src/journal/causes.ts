import type { Cause } from '@keelson/injection';
import { jsonEqual } from '@keelson/kube';
import { BOUNDS, type RecordedCause } from './records.js';

const NO_VERSIONS: readonly string[] = [];

function alike(a: Cause, b: Cause): boolean {
  if (a.type !== b.type) return false;
  if (a.type === 'source') return 'source' in b && a.source === b.source;
  if (!('object' in a && 'object' in b)) return true;
  return a.uid === b.uid && a.change === b.change && jsonEqual(a.object, b.object) && jsonEqual(a.paths, b.paths);
}

/** Written out, because spreading objects of several shapes is many times slower. */
function recorded(cause: Cause, at: number): RecordedCause {
  if (cause.type === 'source') return { type: cause.type, source: cause.source, at, count: 1, versions: NO_VERSIONS };
  if (!('object' in cause)) return { type: cause.type, at, count: 1, versions: NO_VERSIONS };
  const { type, object, change, paths, uid, resourceVersion } = cause;
  const versions = resourceVersion ? [resourceVersion] : NO_VERSIONS;
  return { type, object, change, paths, uid, resourceVersion, at, count: 1, versions };
}

/** All that the queue merges into one run. */
export class Causes {
  list: RecordedCause[] = [];
  omitted = 0;

  add(cause: Cause, at: number): void {
    const { list } = this;
    // An array that grows by `push` keeps room for 16 more, and most runs have one cause.
    if (list.length === 0) return void (this.list = [recorded(cause, at)]);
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
