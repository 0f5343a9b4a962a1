import { abortable, KeelsonError, type Clock } from '@keelson/kube';

/** Runs `work` with a signal that aborts after a time. It rejects then, even if the work does not heed the signal. */
export async function within<T>(
  clock: Clock,
  ms: number,
  explain: () => string,
  work: (signal: AbortSignal) => Promise<T>,
  controller = new AbortController(),
): Promise<T> {
  const cancel = clock.after(ms, () => controller.abort(new KeelsonError(explain())));
  try {
    return await abortable(work(controller.signal), controller.signal);
  } finally {
    cancel();
  }
}
