import { parseKey, TokenBucket, type Clock } from '@keelson/kube';
import type { RetryOptions } from './definition.js';

const PER_SECOND = 10;
const BURST = 100;

const namespaceOf = (key: string): string => parseKey(key).namespace ?? '';

/**
 * The rate limit that the retries of one controller share. A key waits until a token is free, and has
 * only one place in line however often it fails. Namespaces take turns, so many failing objects delay only their own.
 */
export class RetryLimit {
  readonly #clock: Clock;
  readonly #tokens: TokenBucket;
  readonly #intervalMs: number;
  /** By namespace, in the order of their turns. */
  readonly #waiting = new Map<string, Map<string, () => void>>();
  #size = 0;
  #cancelTimer: (() => void) | undefined;

  constructor(clock: Clock, { perSecond = PER_SECOND, burst = BURST }: RetryOptions = {}) {
    this.#clock = clock;
    this.#tokens = new TokenBucket(clock, perSecond, burst);
    this.#intervalMs = 1000 / perSecond;
  }

  /** Calls `allowed` once the key has a token, which may be at once. Returns the expected wait in milliseconds. */
  request(key: string, allowed: () => void): number {
    this.cancel(key);
    if (this.#size === 0 && this.#tokens.tryTake()) {
      allowed();
      return 0;
    }
    const namespace = namespaceOf(key);
    const keys = this.#waiting.get(namespace) ?? new Map<string, () => void>();
    this.#waiting.set(namespace, keys.set(key, allowed));
    this.#size++;
    this.#schedule();
    return Math.min(this.#size, keys.size * this.#waiting.size) * this.#intervalMs;
  }

  /** Gives up a key's place, if it has one. */
  cancel(key: string): void {
    if (this.#size === 0) return;
    const namespace = namespaceOf(key);
    const keys = this.#waiting.get(namespace);
    if (!keys?.delete(key)) return;
    this.#size--;
    if (keys.size === 0) this.#waiting.delete(namespace);
  }

  close(): void {
    this.#cancelTimer?.();
  }

  #schedule(): void {
    this.#cancelTimer ??= this.#clock.after(this.#intervalMs, () => {
      this.#cancelTimer = undefined;
      while (this.#size > 0 && this.#tokens.tryTake()) this.#allowNext();
      if (this.#size > 0) this.#schedule();
    });
  }

  #allowNext(): void {
    const [turn] = this.#waiting;
    const [first] = turn?.[1] ?? [];
    if (!turn || !first) return;
    const [[namespace, keys], [key, allowed]] = [turn, first];
    this.cancel(key);
    if (this.#waiting.delete(namespace)) this.#waiting.set(namespace, keys);
    allowed();
  }
}
