import { setTimeout as delay } from 'node:timers/promises';

/** How long `eventually` goes on trying. */
export interface EventuallyOptions {
  /** How long the check may keep failing. Default: 30 s. */
  readonly timeoutMs?: number;
}

/**
 * Repeats `check` until it stops throwing, and returns its result. Works with any test runner.
 *
 * When time is up it throws the check's last error itself, so an assertion keeps its diff. A check that hangs is
 * abandoned at the same deadline.
 */
export async function eventually<T>(
  check: () => T | PromiseLike<T>,
  { timeoutMs = 30_000 }: EventuallyOptions = {},
): Promise<T> {
  let failure: unknown = new Error(`The check did not finish within ${timeoutMs} ms.`);
  // Not `withDeadline` on the system clock, whose timers stop when a test fakes them.
  const finished = new AbortController();
  const expiry = delay(timeoutMs, 'expired' as const, { signal: finished.signal }).catch(() => 'expired' as const);
  const attempt = async (): Promise<{ value: T }> => ({ value: await check() });
  try {
    for (let pauseMs = 10; ; pauseMs = Math.min(pauseMs * 1.5, 250)) {
      try {
        const outcome = await Promise.race([attempt(), expiry]);
        if (outcome === 'expired') break;
        return outcome.value;
      } catch (error) {
        failure = error;
      }
      if ((await Promise.race([delay(pauseMs), expiry])) === 'expired') break;
    }
  } finally {
    finished.abort();
  }
  throw failure;
}
