import type { Dependencies, Injected, Token } from '@keelson/injection';
import type { Kind } from '@keelson/kube';
import type { Observable } from 'rxjs';
import type { ControllerOptions } from '../controller/definition.js';
import type { Outcome } from '../controller/outcome.js';
import type { Events } from '../events/recorder.js';
import type { RunContext } from '../shell/reconciler.js';
import type { Wake } from '../shell/wake.js';

export interface SyncContext extends RunContext {
  readonly key: string;
  /** From the component `<program>-<name>`. Without an `operator`, what is not `about` an object is only logged. */
  readonly events: Events;
}

/** The options of `syncController`. */
export interface SyncOptions<D extends Dependencies> extends ControllerOptions {
  /** Names the controller in logs, metrics, Leases, Events and `--disable-controllers`. */
  readonly name: string;
  /** Takes the place of `name` in `/metrics`, which anyone in the cluster can read. It must be as unique as `name`. */
  readonly metricsName?: string;
  readonly inject?: D;
  /** Brings about the whole desired state of a key. It must be safe to repeat. Throwing retries, with back-off. */
  sync(injected: Injected<D>, context: SyncContext): Outcome | Promise<Outcome>;
  /** The keys that always exist. By default there is one, `key`, unless `wakeOn` maps objects to keys. */
  readonly keys?: readonly string[];
  /** Reasons to run besides tracked reads. */
  readonly wakeOn?: readonly Token<Observable<Wake>>[];
  /** Cron schedules that run every key: five fields, `@hourly` or `@every 90s`. UTC, unless `CRON_TZ=` comes first. */
  readonly schedules?: readonly string[];
  /** Each runs once the replica leads, under a run's deadline, and is retried until it has succeeded once. */
  readonly postStart?: readonly ((injected: Injected<D>, context: SyncContext) => void | Promise<void>)[];
  /** The object that Events are about, and that carries the `degraded` condition. It need not exist. */
  readonly operator?: { readonly kind: Kind; readonly name: string; readonly namespace?: string };
  /** Keeps the condition `<Name>Degraded` on the operator: True while the last run of any key or hook has failed. */
  readonly degraded?: boolean;
}
