import { abortable, onAbort } from './abort.js';
import type { Clock } from './clock.js';

export interface Deadline {
  readonly clock: Clock;
  readonly ms: number;
  /** Makes the error to reject with when the time is up. */
  readonly error: () => Error;
  /** Ends the work sooner, with this signal's reason. */
  readonly signal?: AbortSignal | undefined;
}

/**
 * Runs `work` with a signal that aborts when the time is up, or when the given signal does. It rejects at that moment,
 * even if the work ignores its signal. Once it has settled, it holds no timer and no listener.
 *
 * @example
 * ```ts
 * const error = () => new KeelsonError(`${url} did not answer in 5 s.`);
 * const reply = await withDeadline({ clock, ms: 5000, error, signal }, (limit) => fetch(url, { signal: limit }));
 * ```
 */
export async function withDeadline<T>(
  { clock, ms, error, signal }: Deadline,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  signal?.throwIfAborted();
  const controller = new AbortController();
  const cancelTimer = clock.after(ms, () => controller.abort(error()));
  // Not `AbortSignal.any`: on Node 20, each call of that leaves memory behind for as long as the parent signal lives.
  const unlink = signal && onAbort(signal, () => controller.abort(signal.reason));
  try {
    return await abortable(work(controller.signal), controller.signal);
  } finally {
    cancelTimer();
    unlink?.();
  }
}
