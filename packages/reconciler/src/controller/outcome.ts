import { ApiError, formatKey, KeelsonError, type Frozen, type KubeObject } from '@keelson/kube';

/** A failure that trying again will not mend. The key runs again only when it, or something that it read, changes. */
export class PermanentError extends KeelsonError {
  override readonly name: string = 'PermanentError';
}

/** The run has read an outdated object. As with a 409 from the server, the run is repeated and status is not changed. */
export class StaleReadError extends ApiError {
  constructor({ kind, metadata }: Frozen<KubeObject>, why: string) {
    super(`${kind} ${formatKey(metadata)} ${why}. The run is repeated.`, { code: 409, reason: 'Conflict' });
  }
}

/** Asks for another run after a delay. `requeueAfter` makes it. */
export class Requeue {
  readonly afterMs: number;

  constructor(afterMs: number) {
    this.afterMs = afterMs;
  }
}

/**
 * Return this to run again after a delay at the latest. From `finalize`, it also keeps the finalizer.
 *
 * @example
 * ```ts
 * if (!reply.ok) return requeueAfter(5000);
 * ```
 */
export function requeueAfter(ms: number): Requeue {
  if (!(ms >= 0)) throw new KeelsonError(`requeueAfter needs a number of milliseconds from 0 up, and got ${ms}.`);
  return new Requeue(ms);
}

/** What a run returns: nothing, or the result of `requeueAfter`. */
export type Outcome = void | Requeue;
