import { formatKey } from '@keelson/kube';
import type { RecordedCause, RunRecord as RecordedRun } from '../journal/records.js';
import type { Cause, ObjectRef, RunRecord } from './model.js';

const nameOf = (object: ObjectRef): string => `${object.kind} ${formatKey(object)}`;

/** A cause or a write that shows which object had a name, and when. */
interface Sighting {
  readonly object: ObjectRef;
  readonly uid?: string | undefined;
  readonly change?: string;
  readonly verb?: string;
}

/** A cache with a selector cannot tell a deletion from a change of labels. What the key saw before or after it often can. */
function withSelection(cause: RecordedCause, sightings: readonly Sighting[]): Cause {
  if (!('object' in cause) || !cause.selector) return cause;
  const same = sightings.filter(({ object, uid }) => uid && nameOf(object) === nameOf(cause.object));
  const at = same.indexOf(cause);
  if (cause.change === 'added') {
    const before = same.slice(0, at).findLast(({ change }) => change);
    return before?.uid === cause.uid && before?.change === 'deleted' ? { ...cause, change: 'selected' } : cause;
  }
  const deletedByUs = same.slice(0, at).some((one) => one.uid === cause.uid && one.verb === 'delete');
  const next = same[at + 1];
  if (deletedByUs || (next && next.uid !== cause.uid)) return cause;
  return { ...cause, change: next ? 'unselected' : 'gone' };
}

/** The runs of one key, newest first, with causes that claim no more than is known. */
export function describeRuns(runs: readonly RecordedRun[]): RunRecord[] {
  const sightings = runs
    .toReversed()
    .flatMap(({ causes, writes }): Sighting[] => [...causes.filter((cause) => 'object' in cause), ...writes]);
  return runs.map((run) => ({ ...run, causes: run.causes.map((cause) => withSelection(cause, sightings)) }));
}
