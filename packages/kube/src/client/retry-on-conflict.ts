import { isVersionConflict } from '../api/errors.js';

export interface RetryOptions {
  /** How often the write is tried in all. The default is 5. */
  readonly attempts?: number;
  /** Which errors are worth another attempt. The default is `isVersionConflict`. */
  readonly retriable?: (error: unknown, attempt: number) => boolean;
}

/**
 * Calls `write` again, at once, when someone else changed the object first. Attempts count from 1: the first may start
 * from a cached copy, and each later one must read the object again. The last attempt's error is thrown as it is.
 *
 * @example
 * ```ts
 * await retryOnConflict(async () => {
 *   const map = await maps.get(key);
 *   if (map) await maps.update({ ...map, data: { ...map.data, seen: 'yes' } });
 * });
 * ```
 */
export async function retryOnConflict<T>(
  write: (attempt: number) => Promise<T>,
  { attempts = 5, retriable = isVersionConflict }: RetryOptions = {},
): Promise<T> {
  for (let attempt = 1; attempt < attempts; attempt++) {
    try {
      return await write(attempt);
    } catch (error) {
      if (!retriable(error, attempt)) throw error;
    }
  }
  return write(attempts);
}
