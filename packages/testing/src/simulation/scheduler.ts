import { nextTick } from 'node:process';
import type { Clock, Random } from '@keelson/kube';
import { ManualClock } from '../manual-clock.js';
import { below } from './random.js';

/** One thing that can happen next. */
export interface Step {
  run(): void;
  blocked?(): boolean;
}

interface QueuedStep {
  readonly step: Step;
  /** The lowest goes first. */
  readonly rank: number;
  /** Until this many steps have been taken, it runs only when nothing else can. */
  readonly notBefore: number;
}

/** A timer this close may fire before what is pending, as if that were slow. */
const SHORT_MS = 100;

const tick = (): Promise<void> => new Promise((resolve) => nextTick(resolve));

/**
 * Resolves once no promise can go on. The event loop gets no turn, so no real timer or I/O can slip into a run. The
 * second round is for code that waits for a tick itself, as streams do.
 */
export const drain = (): Promise<void> => tick().then(tick);

/** Decides what happens next. Without a source of randomness, things happen in the order they were asked for. */
export class Scheduler {
  readonly clock: Clock;
  readonly #time = new ManualClock();
  readonly #random: Random | undefined;
  /** How far a step can be overtaken. Each run has its own, so that some are nearly orderly and some starve a step. */
  readonly #disorder: number;
  readonly #pending: QueuedStep[] = [];
  #taken = 0;

  constructor(random?: Random) {
    const time = this.#time;
    this.#random = random;
    this.#disorder = random ? 4 ** (1 + below(random, 4)) : 0;
    this.clock = {
      now: () => time.now(),
      monotonic: () => time.monotonic(),
      after: (ms, callback) => time.after(Math.ceil(ms), callback),
      breathe: () => new Promise((run) => this.add({ run })),
    };
  }

  get nextTimerInMs(): number {
    return this.#time.nextInMs;
  }

  add(step: Step): void {
    this.#pending.push({ step, rank: this.#taken + this.#disorder * (this.#random?.() ?? 0) ** 2, notBefore: 0 });
  }

  /** For the user's side, which follows at once, a little later, or when all else is done. */
  addLeisurely(step: Step): void {
    const patience = this.#random ? ([3, 12, 40][below(this.#random, 4)] ?? Infinity) : Infinity;
    const wait = this.#random && patience < Infinity ? below(this.#random, patience) : patience;
    this.#pending.push({ step, rank: 0, notBefore: this.#taken + wait });
  }

  /** Resolves when nothing else can happen without time passing. */
  idle(): Promise<void> {
    return new Promise((run) => this.#pending.push({ step: { run }, rank: 0, notBefore: Infinity }));
  }

  choose<T>(choices: readonly T[]): T | undefined {
    return choices[this.#random ? below(this.#random, choices.length) : 0];
  }

  /** Returns false if only time can bring more. */
  step(): boolean {
    let next: QueuedStep | undefined;
    let idler: QueuedStep | undefined;
    for (const entry of this.#pending) {
      if (entry.step.blocked?.()) continue;
      if (entry.notBefore > this.#taken) idler ??= entry;
      else if (!next || entry.rank < next.rank) next = entry;
    }
    const chosen = next ?? idler;
    if (!chosen) return false;
    this.#taken++;
    if (this.#random && this.nextTimerInMs <= SHORT_MS && this.#random() < (next ? 0.1 : 0.7)) this.fireTimer();
    else {
      this.#pending.splice(this.#pending.indexOf(chosen), 1);
      chosen.step.run();
    }
    return true;
  }

  advance(ms: number): void {
    this.#time.advance(ms);
  }

  fireTimer(): void {
    this.#time.advance(this.nextTimerInMs);
  }
}
