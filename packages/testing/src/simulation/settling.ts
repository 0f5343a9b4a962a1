import { drain } from './scheduler.js';
import type { Stage } from './stage.js';

/** Without the user or the clock, this many steps in a row are a loop. */
const MOST_STEPS = 20_000;
/** So are this many changes to one thing. */
const MOST_CHANGES = 200;
/** And so are changes that go on for this many quiet periods. */
const MOST_PERIODS = 10;

/**
 * A stale cache can make a loop for as long as it is stale: a child is made for an owner that is gone, and collected.
 * Real time would pass meanwhile, so after this many changes the fault is over, and the clock moves on a little.
 */
const ROUNDS_IN_FAULT = 8;
const ROUNDS_MS = 2500;

/** Moves a run on, and tells when it has come to rest. */
export class Settling {
  readonly #stage: Stage;
  readonly #quietMs: number;
  readonly #changes = new Map<string, number>();
  #waiting: (() => void)[] = [];
  #sleepers = 0;
  #steps = 0;
  #changedAt = 0;
  #userAt = 0;

  constructor(stage: Stage, quietMs: number) {
    this.#stage = stage;
    this.#quietMs = quietMs;
  }

  /** Something has happened that the controllers may still have to answer. */
  stirred(): void {
    this.#changedAt = this.#stage.scheduler.clock.monotonic();
  }

  changed(what: string): void {
    const count = (this.#changes.get(what) ?? 0) + 1;
    const since = Math.max(this.#userAt, this.#stage.disturber.lastAt);
    this.#changes.set(what, count);
    this.stirred();
    if (count % ROUNDS_IN_FAULT === 0 && this.#stage.disturber.fired.size > 0) this.#hurry();
    if (count > MOST_CHANGES || (this.#sleepers === 0 && this.#changedAt - since > MOST_PERIODS * this.#quietMs)) {
      this.#stage.fail(
        'settles',
        `It does not settle: ${what} keeps changing. Write only what differs. ` +
          `If it is meant to change periodically, set quietMs below that period.`,
      );
    }
  }

  userActed(): void {
    this.stirred();
    this.#userAt = this.#changedAt;
    this.#changes.clear();
    this.#steps = 0;
  }

  settled(): Promise<void> {
    this.userActed();
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  async sleep(ms: number): Promise<void> {
    this.#sleepers++;
    await new Promise<void>((resolve) => this.#stage.scheduler.clock.after(ms, resolve));
    this.#sleepers--;
    this.userActed();
  }

  /** Runs until `over`. Calls `atRest` whenever all is quiet, saying whether the user was waiting for that. */
  async run(over: () => boolean, atRest: (awaited: boolean) => void): Promise<void> {
    const { scheduler, disturber } = this.#stage;
    for (await drain(); !over(); await drain()) {
      if (scheduler.step()) {
        if (++this.#steps === MOST_STEPS) {
          this.#stage.fail('settles', `It does not settle: the controllers took ${MOST_STEPS} steps without a pause.`);
        }
        continue;
      }
      this.#steps = 0;
      if (this.#sleepers > 0) this.#changes.clear();
      const quietAt = Math.max(this.#changedAt, disturber.lastAt) + this.#quietMs;
      const due = scheduler.clock.monotonic() + scheduler.nextTimerInMs <= quietAt;
      if (due || disturber.active || this.#sleepers > 0) scheduler.fireTimer();
      else this.#rest(atRest);
    }
  }

  #hurry(): void {
    const { scheduler, disturber } = this.#stage;
    const run = (): void => {
      disturber.endAll();
      scheduler.advance(ROUNDS_MS);
    };
    scheduler.add({ run });
  }

  #rest(atRest: (awaited: boolean) => void): void {
    const waiting = this.#waiting;
    this.#waiting = [];
    atRest(waiting.length > 0);
    for (const resolve of waiting) resolve();
  }
}
