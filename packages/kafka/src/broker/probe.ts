import { rootCertificates } from 'node:tls';
import { KeelsonError, messageOf, withDeadline, type Clock } from '@keelson/kube';
import { Agent, request } from 'undici';

export const PROBE_TIMEOUT_MS = 3000;

const headers = { 'K-Network-Probe': 'probe', 'K-Network-Hash': 'probe' };

/** Asks the receiver whether it takes events at a URL. Returns why not, or nothing if it does. */
export async function probe(
  url: string,
  clock: Clock,
  signal: AbortSignal,
  roots: readonly string[] = [],
): Promise<string | undefined> {
  const late = new KeelsonError(`${url} did not answer the probe within ${PROBE_TIMEOUT_MS / 1000} s.`);
  const dispatcher = new Agent(roots.length > 0 ? { connect: { ca: [...rootCertificates, ...roots] } } : {});
  try {
    const deadline = { clock, ms: PROBE_TIMEOUT_MS, error: () => late, signal };
    const { statusCode, body } = await withDeadline(deadline, (limit) =>
      request(url, { headers, dispatcher, signal: limit }),
    );
    body.on('error', () => {}).destroy();
    return statusCode === 200 ? undefined : `${url} answered the probe with ${statusCode}.`;
  } catch (error) {
    signal.throwIfAborted();
    return error === late ? late.message : `Cannot probe ${url}: ${messageOf(error)}.`;
  } finally {
    await dispatcher.destroy();
  }
}
