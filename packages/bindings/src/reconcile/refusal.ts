import { ApiError, findCause } from '@keelson/kube';
import { NotKeptError } from './settle.js';

/** A webhook or policy that denies a write chooses the code itself. With 429 or 5xx it asks for another try. */
export function isDenial(error: unknown): boolean {
  const { code = 0, message = '' } = findCause(error, ApiError) ?? {};
  return code < 500 && code !== 429 && / denied (the )?request\b/.test(message);
}

/** An answer that will be the same next time, unlike an outage. */
export function isRefusal(error: unknown): boolean {
  const code = findCause(error, ApiError)?.code ?? 0;
  return error instanceof NotKeptError || [400, 403, 405, 413, 422].includes(code) || isDenial(error);
}
