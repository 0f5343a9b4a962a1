import type { Clock } from '@keelson/kube';

/** Runs that do no I/O follow each other as microtasks. After this many, or this long, the event loop gets a turn. */
const BURST_RUNS = 256;
const BURST_MS = 10;

/** A fixed number of places for runs to work in. */
export class Workers {
  readonly size: number;
  readonly #clock: Clock;
  readonly #startNext: () => boolean;
  readonly #returning: (() => void)[] = [];
  #busy = 0;
  #scheduled = false;
  #burst: { readonly since: number; runs: number } | undefined;

  /** `startNext` starts a run and returns true, or has none to start. That run must `leave` in the end. */
  constructor(size: number, clock: Clock, startNext: () => boolean) {
    this.size = size;
    this.#clock = clock;
    this.#startNext = startNext;
  }

  get busy(): number {
    return this.#busy;
  }

  /** Fills the free places soon, but never inside the caller: everyone hears of a change before a run reads it. */
  nudge(): void {
    if (this.#scheduled || this.#busy >= this.size) return;
    this.#scheduled = true;
    void Promise.resolve().then(() => this.#fill());
  }

  leave(): void {
    this.#busy--;
    this.nudge();
  }

  /** Gives a place back to a run that left for a while, ahead of new runs. */
  rejoin(): Promise<void> {
    return new Promise((resolve) => {
      this.#returning.push(resolve);
      this.nudge();
    });
  }

  #fill(): void {
    this.#scheduled = false;
    while (this.#busy < this.size && !this.#mustBreathe()) {
      this.#busy++;
      const resume = this.#returning.shift();
      if (resume) resume();
      else if (!this.#startNext()) return void this.#busy--;
      this.#countRun();
    }
  }

  #mustBreathe(): boolean {
    return !!this.#burst && (this.#burst.runs >= BURST_RUNS || this.#clock.monotonic() - this.#burst.since > BURST_MS);
  }

  #countRun(): void {
    if (this.#burst) return void this.#burst.runs++;
    this.#burst = { since: this.#clock.monotonic(), runs: 1 };
    void this.#clock.breathe().then(() => {
      this.#burst = undefined;
      this.nudge();
    });
  }
}
