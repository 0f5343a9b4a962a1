import { KeelsonError } from '@keelson/kube';

/** A failure that trying again will not mend. The key runs again only when it, or something that it read, changes. */
export class PermanentError extends KeelsonError {
  override readonly name: string = 'PermanentError';
}

export class Requeue {
  readonly afterMs: number;

  constructor(afterMs: number) {
    this.afterMs = afterMs;
  }
}

/** Return this to run again after a delay at the latest. From `finalize`, it also keeps the finalizer. */
export function requeueAfter(ms: number): Requeue {
  if (!(ms >= 0)) throw new KeelsonError(`requeueAfter needs a number of milliseconds from 0 up, and got ${ms}.`);
  return new Requeue(ms);
}

export type Outcome = void | Requeue;
