import { setImmediate } from 'node:timers/promises';
import { KeelsonError, type Clock } from '@keelson/kube';

interface Timer {
  readonly due: number;
  readonly callback: () => void;
}

/** A clock that moves only when a test moves it. Timers fire by their due time, and then in the order they were set. */
export class ManualClock implements Clock {
  readonly #timers: Timer[] = [];
  #elapsed = 0;
  #epoch: number;

  /** `start` is what `now()` says at first. */
  constructor(start: number = Date.UTC(2025, 0, 1)) {
    this.#epoch = start;
  }

  /** How many timers are waiting. */
  get pending(): number {
    return this.#timers.length;
  }

  /** @internal How far the clock must move for the next timer to fire. `Infinity` if none waits. */
  get nextInMs(): number {
    return (this.#timers[0]?.due ?? Infinity) - this.#elapsed;
  }

  now(): number {
    return this.#epoch + this.#elapsed;
  }

  monotonic(): number {
    return this.#elapsed;
  }

  after(ms: number, callback: () => void): () => void {
    const timer = { due: this.#elapsed + (ms > 0 ? ms : 0), callback };
    this.#timers.splice(this.#timers.findLastIndex(({ due }) => due <= timer.due) + 1, 0, timer);
    return () => {
      const index = this.#timers.indexOf(timer);
      if (index >= 0) this.#timers.splice(index, 1);
    };
  }

  breathe(): Promise<void> {
    return setImmediate();
  }

  /** Moves on, and fires every timer that falls due, those set on the way included. Promises do not run in between. */
  advance(ms: number): void {
    const target = this.#targetAfter(ms);
    while (this.#step(target));
  }

  /** Like `advance`, but lets promises settle before and after each timer. It does not wait for real I/O. */
  async advanceAsync(ms: number): Promise<void> {
    const target = this.#targetAfter(ms);
    do await this.breathe();
    while (this.#step(target));
  }

  /** Makes `now()` jump, forward or back, as a corrected system clock does. Timers and `monotonic()` ignore it. */
  jump(ms: number): void {
    this.#epoch += ms;
  }

  #targetAfter(ms: number): number {
    if (ms >= 0 && Number.isFinite(ms)) return this.#elapsed + ms;
    throw new KeelsonError(`Cannot advance the clock by ${ms} ms. Give a finite time of 0 or more, or use jump().`);
  }

  /** Fires the next timer that is due by `target`. If there is none, moves to `target` and returns false. */
  #step(target: number): boolean {
    const timer = this.#timers[0] && this.#timers[0].due <= target ? this.#timers.shift() : undefined;
    this.#elapsed = Math.max(this.#elapsed, timer?.due ?? target);
    timer?.callback();
    return timer !== undefined;
  }
}
