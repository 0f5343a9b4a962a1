import { jsonEqual, messageOf } from '@keelson/kube';
import { describeObject, diffObjects, diffValues, identify } from '../diff.js';
import type { Commit, Stored } from '../memory/index.js';
import type { Snapshot } from './normalize.js';
import type { Invariant, SimulatedState, SimulationCheck } from './options.js';
import type { Replica } from './replica.js';

export interface Failure {
  readonly check: SimulationCheck;
  readonly message: string;
  /** How much of the timeline leads up to it. */
  readonly at: number;
  /** What the scenario threw, for the test runner to show with its line and its diff. */
  readonly cause?: unknown;
}

type CheckFailure = Omit<Failure, 'at'>;

const MAX_DIFFS = 3;
/** The garbage collector's, which only wait for those of other objects. */
const COLLECTORS = ['foregroundDeletion', 'orphan'];

/** Returns what is wrong with the first invariant that does not hold. */
export function brokenInvariant<Outside>(
  invariants: Readonly<Record<string, Invariant<Outside>>> | undefined,
  state: SimulatedState<Outside>,
  change?: Commit,
): string | undefined {
  for (const [name, holds] of Object.entries(invariants ?? {})) {
    try {
      const outcome: unknown = holds(state, change);
      if (outcome === false) return `The invariant "${name}" does not hold.`;
      if (outcome instanceof Promise) {
        outcome.catch(() => {});
        return `The invariant "${name}" returns a promise. Make it synchronous: its "get" and "list" need no await.`;
      }
    } catch (error) {
      return `The invariant "${name}" does not hold: ${messageOf(error)}`;
    }
  }
  return undefined;
}

/** A finalizer that the scenario put there is not the controllers' to remove. */
export function stuckFinalizer(objects: readonly Stored[], usersOwn: ReadonlySet<string>): string | undefined {
  for (const object of objects) {
    const { deletionTimestamp, finalizers = [] } = object.metadata;
    const stuck = finalizers.filter((name) => !usersOwn.has(name) && !COLLECTORS.includes(name));
    if (deletionTimestamp && stuck.length > 0) {
      return `${describeObject(object)} is deleted, but its finalizer ${stuck.join(', ')} is never removed.`;
    }
  }
  return undefined;
}

/** When all is quiet, nothing should be waiting but the user, and only for that. `deleted` is about to be re-created. */
export function stallOf(
  replicas: readonly Replica[],
  awaited: boolean,
  deleted: Stored | undefined,
): CheckFailure | undefined {
  const [busy] = replicas.flatMap((replica) => replica.busy);
  const waiter = busy ? `A run of ${busy}` : replicas.some(({ running }) => !running) ? 'Start-up' : undefined;
  if (!waiter && awaited) return undefined;
  if (!waiter && deleted) {
    return { check: 'no-stuck-finalizer', message: `${describeObject(deleted)} is deleted, but never goes away.` };
  }
  const message =
    `${waiter ?? 'The scenario'} waits for something that the simulation does not drive, such as real I/O or a real ` +
    `timer. Use the "clock" token for time, and put I/O behind a token that "outside" provides.`;
  return { check: 'simulated', message };
}

export const sameSnapshot = (a: Snapshot, b: Snapshot | undefined): boolean =>
  jsonEqual(a.objects, b?.objects) && jsonEqual(a.outside, b?.outside);

/** The first few differences of two states. */
export function differenceIn(expected: Snapshot, actual: Snapshot): string | undefined {
  const diffs = diffObjects(expected.objects, actual.objects);
  if (!jsonEqual(expected.outside, actual.outside)) {
    diffs.unshift(`The outside differs (- expected, + actual):\n${diffValues(expected.outside, actual.outside)}`);
  }
  if (diffs.length === 0) return undefined;
  const more = diffs.length > MAX_DIFFS ? [`…and ${diffs.length - MAX_DIFFS} more.`] : [];
  return [...diffs.slice(0, MAX_DIFFS), ...more].join('\n\n');
}

/** How a run at rest differs from the undisturbed one, if it does. */
export function difference(expected: Snapshot, actual: Snapshot): CheckFailure | undefined {
  const details = differenceIn(expected, actual);
  if (!details) return undefined;
  const known = new Set(expected.objects.map(identify));
  const extras = actual.objects.filter((object) => !known.has(identify(object)));
  const stuck = stuckFinalizer(extras, new Set());
  if (stuck) return { check: 'no-stuck-finalizer', message: stuck };
  if (extras.length > 0) {
    const names = extras.slice(0, MAX_DIFFS).map(describeObject).join(', ');
    return {
      check: 'no-extra-child',
      message: `It leaves ${names}, which the undisturbed run does not.\n\n${details}`,
    };
  }
  return { check: 'same-end', message: `It settles in another state than the undisturbed run.\n\n${details}` };
}
