import { clock, token, type Token } from '@keelson/injection';
import type { Clock } from '@keelson/kube';
import type { RetryOptions } from './definition.js';
import { RetryLimit } from './retry-limit.js';

/** Changes and retries are `fast`. Resyncs and promotions, which come by the thousand, are `slow`. */
export type Lane = 'fast' | 'slow';

/** While both lanes have keys, one in this many comes from the slow lane. */
const SLOW_SHARE = 10;
const FIRST_RETRY_MS = 5;
const MAX_RETRY_MS = 1_000_000;

/**
 * Keys that need work, as in client-go's workqueue. A key is handed to one worker at a time, and any number of adds
 * meanwhile cause one more run. The lane is chosen when a key is taken, so a change never waits behind a resync.
 */
export class WorkQueue {
  /** How many keys have become due, and how many were delayed. */
  adds = 0;
  retries = 0;
  closed = false;
  /** Called whenever a key becomes ready to take. */
  onReady: (() => void) | undefined;
  readonly #clock: Clock;
  readonly #retry: RetryOptions;
  readonly #retryLimit: RetryLimit;
  /** The keys that need a run. Each is also in its lane, unless it is being processed. */
  readonly #dirty = new Map<string, { readonly lane: Lane; readonly since: number }>();
  /** The keys that are taken, and when each became due. */
  readonly #processing = new Map<string, number>();
  readonly #lanes = { fast: new Set<string>(), slow: new Set<string>() };
  /** These last as long as the lanes. A new iterator would have to step over every key that was removed before it. */
  readonly #heads = { fast: this.#lanes.fast.values(), slow: this.#lanes.slow.values() };
  readonly #timers = new Map<string, { readonly due: number; readonly cancel: () => void }>();
  readonly #failures = new Map<string, number>();
  #fastInARow = 0;

  constructor(time: Clock, retry: RetryOptions = {}) {
    this.#clock = time;
    this.#retry = retry;
    this.#retryLimit = new RetryLimit(time, retry);
  }

  /** How many keys are ready to take. */
  get depth(): number {
    return this.#lanes.fast.size + this.#lanes.slow.size;
  }

  /** When a key that is taken became due. */
  readySince(key: string): number {
    return this.#processing.get(key) ?? 0;
  }

  add(key: string, lane: Lane = 'fast'): void {
    const known = this.#dirty.get(key);
    if (this.closed || known?.lane === lane || known?.lane === 'fast') return;
    if (known) this.#lanes[known.lane].delete(key);
    else this.adds++;
    this.#dirty.set(key, { lane, since: known?.since ?? this.#clock.monotonic() });
    if (!this.#processing.has(key)) this.#push(key, lane);
  }

  /** Of several delays for a key the earliest counts. Taking the key cancels the delay, since its run sets a new one. */
  addAfter(key: string, ms: number): void {
    if (this.closed) return;
    this.retries++;
    if (ms <= 0) return this.add(key);
    const due = this.#clock.monotonic() + ms;
    const timer = this.#timers.get(key);
    if (timer && timer.due <= due) return;
    timer?.cancel();
    this.#timers.set(key, { due, cancel: this.#clock.after(ms, () => this.add(key)) });
  }

  /** Adds a key after a back-off that doubles with each failure, and returns it. All retries share a rate limit. */
  retry(key: string): number {
    const failures = this.#failures.get(key) ?? 0;
    this.#failures.set(key, failures + 1);
    const { baseDelayMs = FIRST_RETRY_MS, maxDelayMs = Math.max(MAX_RETRY_MS, baseDelayMs) } = this.#retry;
    const backoff = Math.min(maxDelayMs, baseDelayMs * 2 ** failures);
    if (this.closed) return backoff;
    const failedAt = this.#clock.monotonic();
    const allowed = (): void => this.addAfter(key, backoff - (this.#clock.monotonic() - failedAt));
    return Math.max(backoff, this.#retryLimit.request(key, allowed));
  }

  forgetFailures(key: string): void {
    this.#failures.delete(key);
  }

  /** The next key, which stays with the caller until `done`. */
  take(): string | undefined {
    const { fast, slow } = this.#lanes;
    if (this.closed || this.depth === 0) return undefined;
    const lane = fast.size > 0 && (slow.size === 0 || this.#fastInARow < SLOW_SHARE - 1) ? 'fast' : 'slow';
    this.#fastInARow = lane === 'fast' && slow.size > 0 ? this.#fastInARow + 1 : 0;
    const key = this.#heads[lane].next().value as string;
    this.#lanes[lane].delete(key);
    this.#processing.set(key, this.#dirty.get(key)?.since ?? 0);
    this.#dirty.delete(key);
    this.#timers.get(key)?.cancel();
    this.#timers.delete(key);
    this.#retryLimit.cancel(key);
    return key;
  }

  done(key: string): void {
    const again = this.#dirty.get(key);
    if (this.#processing.delete(key) && again) this.#push(key, again.lane);
  }

  /** Hands out nothing more, and drops every timer. */
  close(): void {
    this.closed = true;
    this.#retryLimit.close();
    for (const { cancel } of this.#timers.values()) cancel();
  }

  #push(key: string, lane: Lane): void {
    this.#lanes[lane].add(key);
    this.onReady?.();
  }
}

/** Makes each controller's queue. A table test replaces it, to run one key and no other. */
export const workQueues: Token<(controller: string, retry?: RetryOptions) => WorkQueue> = token('work queues', {
  inject: { clock },
  create: (given) => (_controller, retry) => new WorkQueue(given.clock, retry),
});
