import type { Random } from '@keelson/kube';
import type { FaultKind } from './options.js';
import { below, oneOf, seededRandom } from './random.js';

/** How long a fault lasts: until this time has passed or the user has taken this many steps. */
export interface FaultDuration {
  readonly ms: number;
  readonly userSteps: number;
}

/** The events that a run counts. A fault is injected at the nth event of its type. */
export type InjectionPoint =
  | 'write'
  | 'attempt'
  | 'reply'
  | 'event'
  | 'guarded write'
  | 'request'
  | 'recreatable'
  | 'running pod'
  | 'sent write'
  | 'pause with children';

export const INJECTION_POINTS: Readonly<Record<FaultKind, InjectionPoint>> = {
  crash: 'write',
  'lost-leadership': 'write',
  'lost-reply': 'reply',
  lag: 'event',
  relist: 'event',
  conflict: 'guarded write',
  throttle: 'request',
  'server-error': 'attempt',
  recreate: 'recreatable',
  failover: 'write',
  'late-request': 'sent write',
  'child-edit': 'pause with children',
  'child-deletion': 'pause with children',
  'child-labels': 'pause with children',
  'pod-crash': 'running pod',
  'pod-unready': 'running pod',
  'pod-eviction': 'running pod',
};

export interface Fault {
  readonly kind: FaultKind;
  /** Counted from 0. */
  readonly at: number;
  readonly duration: FaultDuration;
  /** How many times in a row it is injected. The highest value is more than the library retries a request. */
  readonly times: number;
  /** Chooses among the things that it could strike. */
  readonly choice: number;
}

/** All that decides a run. */
export interface Trial {
  /** Seeds the controllers' `random`, and the server's. */
  readonly seed: number;
  /** Seeds the order of steps. With 0 they come in turn, and the user waits for the controllers. */
  readonly order: number;
  readonly faults: readonly Fault[];
  /** Gives the controllers other random numbers, and changes nothing else. */
  readonly otherChance?: boolean;
}

export type InjectionCounts = Readonly<Record<InjectionPoint, number>>;

export const UNDISTURBED: Trial = { seed: 0, order: 0, faults: [] };

/** This seed and the next ones each let another write fail once, which shows an error that is swallowed. */
export const FIRST_ERROR_SEED = 1_000_000_000;

const MAX_FAULTS = 4;
/** There are many events to strike, and half of them are the standby's. */
const WEIGHT_OF_WATCH_FAULTS = 3;
const REPEATING: readonly FaultKind[] = ['conflict', 'throttle', 'server-error'];
const AT_ONCE: FaultDuration = { ms: 0, userSteps: 0 };

function drawFault(kind: FaultKind, counts: InjectionCounts, random: Random): Fault {
  return {
    kind,
    at: below(random, counts[INJECTION_POINTS[kind]]),
    duration: { ms: oneOf(random, [20, 2000, 30_000, 90_000]), userSteps: oneOf(random, [1, 2, 3, Infinity]) },
    times: REPEATING.includes(kind) ? oneOf(random, [1, 1, 2, 6]) : 1,
    choice: below(random, 2 ** 30),
  };
}

/**
 * What a seed stands for, given what the undisturbed run counted. Odd seeds go through its writes and crash after each:
 * first with nothing else amiss, and in later rounds among other faults.
 */
export function drawTrial(seed: number, kinds: readonly FaultKind[], counts: InjectionCounts): Trial {
  const random = seededRandom('faults', seed);
  const possible = kinds
    .filter((kind) => counts[INJECTION_POINTS[kind]] > 0)
    .flatMap((kind) => Array<FaultKind>(INJECTION_POINTS[kind] === 'event' ? WEIGHT_OF_WATCH_FAULTS : 1).fill(kind));
  const faults: Fault[] = [];
  if (seed >= FIRST_ERROR_SEED && possible.includes('server-error')) {
    const at = (seed - FIRST_ERROR_SEED) % counts.attempt;
    return { seed, order: 0, faults: [{ ...drawFault('server-error', counts, random), at, times: 1 }] };
  }
  if (seed % 2 === 1 && possible.includes('crash')) {
    const turn = (seed - 1) / 2;
    const crash = { ...drawFault('crash', counts, random), at: turn % counts.write };
    if (turn < counts.write) return { seed, order: 0, faults: [{ ...crash, duration: AT_ONCE }] };
    faults.push(crash);
  }
  for (let left = 1 + below(random, MAX_FAULTS) - faults.length; left > 0 && possible.length > 0; left--) {
    const kind = oneOf(random, possible);
    // Each re-creation has a run of its own to be compared with, and pairs would need too many.
    if (kind !== 'recreate' || !faults.some((fault) => fault.kind === kind))
      faults.push(drawFault(kind, counts, random));
  }
  return { seed, order: 1, faults };
}
