import type { Clock } from '@keelson/kube';
import { INJECTION_POINTS, type Fault, type InjectionPoint, type FaultDuration } from './faults.js';
import type { Timeline } from './timeline.js';

/** Counts the injection points that a run passes, says when a fault is due, and ends faults that have a duration. */
export class FaultInjector {
  readonly counts: Record<InjectionPoint, number> = {
    write: 0,
    attempt: 0,
    reply: 0,
    event: 0,
    'guarded write': 0,
    request: 0,
    recreatable: 0,
    'running pod': 0,
    'sent write': 0,
    'pause with children': 0,
  };
  readonly fired = new Set<Fault>();
  /** When a fault last began or ended. */
  lastAt = 0;
  readonly #faults: readonly Fault[];
  readonly #clock: Clock;
  readonly #timeline: Timeline;
  readonly #lasting = new Set<{ userSteps: number; end(): void }>();

  constructor(faults: readonly Fault[], clock: Clock, timeline: Timeline) {
    this.#faults = faults;
    this.#clock = clock;
    this.#timeline = timeline;
  }

  get active(): boolean {
    return this.#lasting.size > 0;
  }

  /** Counts one more injection point of this type, and returns the fault that is due at it, if any. */
  faultAt(point: InjectionPoint): Fault | undefined {
    const count = this.counts[point]++;
    return this.#faults.find(
      ({ kind, at, times }) => INJECTION_POINTS[kind] === point && count >= at && count < at + times,
    );
  }

  recordFired(fault: Fault, what: string): void {
    this.fired.add(fault);
    this.lastAt = this.#clock.monotonic();
    this.#timeline.add('FAULT', `${fault.kind}: ${what}`);
  }

  /** Counts a fault as active for its duration, and calls back when that is over. */
  keepActive({ ms, userSteps }: FaultDuration, then: () => void): void {
    const lasting = {
      userSteps,
      end: (): void => {
        cancel();
        this.#lasting.delete(lasting);
        this.lastAt = this.#clock.monotonic();
        then();
      },
    };
    const cancel = this.#clock.after(ms, lasting.end);
    this.#lasting.add(lasting);
    if (userSteps === 0) void this.#clock.breathe().then(() => this.#lasting.has(lasting) && lasting.end());
  }

  endAll(): void {
    for (const lasting of this.#lasting) lasting.end();
  }

  userStepped(): void {
    for (const lasting of this.#lasting) if (--lasting.userSteps === 0) lasting.end();
  }
}
