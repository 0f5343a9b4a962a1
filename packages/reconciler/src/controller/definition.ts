import type { SharedInformer } from '@keelson/injection';
import { KeelsonError, type KubeObject } from '@keelson/kube';
import type { Outcome } from './outcome.js';
import type { ActiveRun } from './run.js';

/** When a key whose run has failed runs again. */
export interface RetryOptions {
  /** The first back-off of a key, which doubles with each failure. Default: 5. */
  readonly baseDelayMs?: number | undefined;
  /** The longest back-off. Default: 1,000 seconds. */
  readonly maxDelayMs?: number | undefined;
  /** The rate limit that all retries of the controller share. Default: 10. */
  readonly perSecond?: number | undefined;
  /** How many retries may come at once before that limit applies. Default: 100. */
  readonly burst?: number | undefined;
}

/** The options that every controller has. */
export interface ControllerOptions {
  /** How many keys run at once. By default, what `--workers` says. */
  readonly workers?: number | undefined;
  /** The deadline of one run. Five minutes by default. */
  readonly timeoutMs?: number | undefined;
  /** Every key runs again this often, in the slow lane. Ten hours by default. */
  readonly resyncMs?: number | undefined;
  /** The back-off and the rate limit of retries. */
  readonly retry?: RetryOptions | undefined;
}

/** Which keys a controller has, and what it does for each. */
export interface ControllerDefinition extends ControllerOptions {
  readonly name: string;
  readonly metricsName?: string | undefined;
  /** Whether keys that another replica owns are run too, without the right to write. */
  readonly observes: boolean;
  /** The objects that its keys name, if they name any. */
  readonly cache?: SharedInformer<KubeObject> | undefined;
  /** A long list is read over several turns of the event loop. */
  keys(): Iterable<string>;
  run(run: ActiveRun): Promise<Outcome>;
  /** Whether a key runs when this replica becomes leader of its bucket. By default, all do. */
  runsOnPromotion?(key: string): boolean;
  /** Sends the Events that finished runs have left, before their bucket's Lease is released. */
  flush?(): Promise<void>;
}

export function refuseOption(name: string, problem: string): never {
  throw new KeelsonError(`Controller "${name}": ${problem}`);
}

export function checkControllerOptions(
  name: string,
  options: Omit<ControllerOptions, 'workers'> & { readonly workers?: unknown },
): void {
  if (!/^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/.test(name))
    refuseOption(name, 'a name has up to 63 lower-case letters, digits and "-".');
  for (const key of ['workers', 'timeoutMs', 'resyncMs'] as const) {
    // An option that is a token has no value until the program starts.
    if (typeof options[key] !== 'object' && !(Number(options[key] ?? 1) >= 1))
      refuseOption(name, `"${key}" must be 1 or more.`);
  }
  const { perSecond = 1, ...others } = options.retry ?? {};
  if (!(perSecond > 0 && perSecond < Infinity))
    refuseOption(name, '"retry.perSecond" must be a finite number above 0.');
  for (const [key, value = 1] of Object.entries(others)) {
    if (!(value >= 1 && value < Infinity)) refuseOption(name, `"retry.${key}" must be a finite number of 1 or more.`);
  }
}
