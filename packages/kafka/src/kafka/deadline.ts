import type { Clock } from '@keelson/kube';

export interface Deadline {
  readonly clock: Clock;
  readonly ms: number;
  /** Makes the error for when time is up. */
  readonly late: () => Error;
  readonly signal?: AbortSignal | undefined;
}

/** Stops waiting for the work when time is up or the signal aborts, and tells the work so. */
export async function within<T>(deadline: Deadline, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const { clock, ms, late, signal } = deadline;
  signal?.throwIfAborted();
  const over = new AbortController();
  const abort = (): void => over.abort(signal?.reason);
  const cancel = clock.after(ms, () => over.abort(late()));
  signal?.addEventListener('abort', abort);
  try {
    return await new Promise<T>((resolve, reject) => {
      over.signal.addEventListener('abort', () => reject(over.signal.reason));
      work(over.signal).then(resolve, reject);
    });
  } finally {
    cancel();
    signal?.removeEventListener('abort', abort);
  }
}
