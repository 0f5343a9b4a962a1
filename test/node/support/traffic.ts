import { messageOf } from '@keelson/kube';
import { exhaustMap, interval } from 'rxjs';
import { expect, onTestFinished } from 'vitest';

const PERIOD_MS = 100;

/** Sends one sort of request steadily until the test ends, and notes each that fails. */
export class Traffic {
  readonly failures: string[] = [];
  #succeeded = 0;
  #latest: Promise<void> = Promise.resolve();
  readonly #subscription;

  /** `send` is given a number that no other call gets. */
  constructor(send: (serial: number) => Promise<unknown>) {
    const attempt = async (serial: number): Promise<void> => {
      try {
        await send(serial);
        this.#succeeded++;
      } catch (error) {
        this.failures.push(`${new Date().toISOString()} ${messageOf(error)}`);
      }
    };
    this.#subscription = interval(PERIOD_MS)
      .pipe(exhaustMap((serial) => (this.#latest = attempt(serial))))
      .subscribe();
    onTestFinished(() => this.stop());
  }

  /** Waits for some more requests to succeed, which shows that traffic flows now. */
  async flows(): Promise<void> {
    const before = this.#succeeded;
    await expect.poll(() => this.#succeeded, { message: this.failures.at(-1) }).toBeGreaterThan(before + 5);
  }

  stop(): Promise<void> {
    this.#subscription.unsubscribe();
    return this.#latest;
  }
}
