import { clock, logger, type SharedInformer } from '@keelson/injection';
import { KeelsonError, withDeadline, type KubeObject, type ObjectKey } from '@keelson/kube';
import type { InspectedProgram } from './inspected-program.js';
import type { Unselected } from './model.js';

const LIVE_READ_MS = 2000;

/** Asks the API server. Gives nothing if that fails or takes long. */
export async function tryLive<T>(
  { container }: InspectedProgram,
  read: (signal: AbortSignal) => Promise<T>,
): Promise<{ answer: T } | undefined> {
  const error = (): Error => new KeelsonError(`The API server did not answer within ${LIVE_READ_MS / 1000} s.`);
  try {
    return { answer: await withDeadline({ clock: container.get(clock), ms: LIVE_READ_MS, error }, read) };
  } catch (cause) {
    container.get(logger).debug('Cannot read an object to explain it', { error: cause });
    return undefined;
  }
}

/** Why a cache lacks an object, unless the reason is that there is none. */
export async function unselectedIn(
  program: InspectedProgram,
  cache: SharedInformer<KubeObject>,
  key: ObjectKey,
): Promise<Unselected | undefined> {
  const { selector, status } = cache;
  if (!selector || status.phase === 'absent') return undefined;
  const exists = status.phase === 'current' ? await tryLive(program, (signal) => cache.exists(key, signal)) : undefined;
  return exists?.answer === false ? undefined : { selector, certain: !!exists };
}
