import type { ObservedRun, RunObserver, RunWrite } from '@keelson/injection';
import { formatKey } from '@keelson/kube';
import { describeObject } from '../diff.js';
import type { Commit } from '../memory/index.js';
import type { SimulateOptions } from './options.js';

type Written = RunWrite['object'];

const idOf = (object: Written): string => `${object.kind} ${formatKey(object)}`;

/** Observes one process, and knows the writes of its current runs that failed and may or may not have happened. */
export class UnconfirmedWrites implements RunObserver {
  readonly #byRun = new Map<ObservedRun, Map<string, Written>>();

  wrote(run: ObservedRun, { object, result }: RunWrite): void {
    const unconfirmed = this.#byRun.get(run) ?? new Map<string, Written>();
    if (result === 'unknown') this.#byRun.set(run, unconfirmed.set(idOf(object), object));
    else unconfirmed.delete(idOf(object));
  }

  finished(run: ObservedRun): void {
    this.#byRun.delete(run);
  }

  /** What is wrong with a write that takes a finalizer off an object that is being deleted. */
  problem({ before, after }: Commit, isBestEffort: SimulateOptions['bestEffortWrites']): string | undefined {
    if (!before?.metadata.deletionTimestamp) return undefined;
    const released = before.metadata.finalizers?.find((name) => !after?.metadata.finalizers?.includes(name));
    const key = formatKey(before.metadata);
    const failed = [...this.#byRun]
      .flatMap(([run, unconfirmed]) => (run.key === key ? [...unconfirmed.values()] : []))
      .find((object) => idOf(object) !== `${before.kind} ${key}` && !isBestEffort?.(object));
    if (!released || !failed) return undefined;
    return (
      `${describeObject(before)} loses the finalizer ${released}, though the same run failed to write ${idOf(failed)}. ` +
      'Nothing will retry that write.\n\nIf that is meant, accept the write in "bestEffortWrites".'
    );
  }
}
