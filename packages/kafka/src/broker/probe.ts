import type { Clock } from '@keelson/kube';

export const PROBE_TIMEOUT_MS = 3000;

/** Asks the receiver whether it takes events at a URL. Returns why not, or nothing if it does. */
export async function probe(url: string, clock: Clock, signal: AbortSignal): Promise<string | undefined> {
  const late = new AbortController();
  const cancel = clock.after(PROBE_TIMEOUT_MS, () => late.abort());
  try {
    const { status, body } = await fetch(url, {
      headers: { 'K-Network-Probe': 'probe', 'K-Network-Hash': 'probe' },
      redirect: 'manual',
      signal: AbortSignal.any([signal, late.signal]),
    });
    await body?.cancel();
    return status === 200 ? undefined : `${url} answered the probe with ${status}.`;
  } catch (error) {
    signal.throwIfAborted();
    if (late.signal.aborted) return `${url} did not answer the probe within ${PROBE_TIMEOUT_MS / 1000} s.`;
    if (!(error instanceof Error)) throw error;
    return `Cannot probe ${url}: ${(error.cause instanceof Error ? error.cause : error).message}.`;
  } finally {
    cancel();
  }
}
