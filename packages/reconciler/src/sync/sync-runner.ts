import type { Dependencies, Injected, Logger, Run, Settings } from '@keelson/injection';
import { isVersionConflict, publicMessage, type Clock, type Frozen, type KubeObject } from '@keelson/kube';
import { merge, type Subscription } from 'rxjs';
import type { Controller } from '../controller/controller.js';
import type { controllerNeeds } from '../controller/factory.js';
import { Requeue, type Outcome } from '../controller/outcome.js';
import type { ActiveRun } from '../controller/run.js';
import type { Events, EventRecorder } from '../events/recorder.js';
import { triggersOf, type WakeSource } from '../shell/wake-sources.js';
import { contextOf } from '../shell/shell.js';
import { SyncKeys, textOf } from './keys.js';
import type { Operator } from './operator.js';
import type { SyncOptions } from './options.js';
import { ticksOf } from './schedule.js';

interface Setup<D extends Dependencies> extends Injected<typeof controllerNeeds> {
  readonly clock: Clock;
  readonly logger: Logger;
  readonly settings: Settings;
  readonly recorder: EventRecorder;
  readonly operator: Operator;
  readonly sources: readonly WakeSource[];
  readonly make: (run: Run) => Injected<D>;
}

/** Runs a sync function for its keys, whenever a source or a schedule enqueues one. */
export class SyncRunner<D extends Dependencies> {
  readonly #options: SyncOptions<D>;
  readonly #setup: Setup<D>;
  readonly #controller: Controller;
  /** The `postStart` hooks that have yet to succeed. Each is a key, and so gets leadership, a deadline, retries, metrics. */
  readonly #hooks: Map<string, SyncOptions<D>['sync']>;
  readonly #keys: SyncKeys;
  #subscription: Subscription | undefined;

  constructor(options: SyncOptions<D>, setup: Setup<D>) {
    this.#options = options;
    this.#setup = setup;
    this.#hooks = new Map(options.postStart?.map((hook, index) => [`postStart[${index}]`, hook]));
    this.#keys = new SyncKeys(options.keys, setup.sources, setup.logger.with({ controller: options.name }));
    this.#controller = setup.createController(
      {
        ...options,
        observes: false,
        keys: () => [...this.#keys.all(), ...this.#hooks.keys()],
        run: (run) => this.#run(run),
        flush: () => setup.recorder.flush(),
      },
      setup.neededValues,
    );
  }

  async start(): Promise<void> {
    const { operator, clock } = this.#setup;
    const ticks = this.#options.schedules?.map((schedule) => ticksOf(schedule, clock)) ?? [];
    const timers = ticks.map((tick) => triggersOf(tick, { type: 'timer' }));
    const arrivals = triggersOf(operator.arrivals, { type: 'source', source: 'a new operator' });
    this.#subscription = merge(...this.#keys.triggers, ...timers, arrivals).subscribe(({ wake, cause }) => {
      if (typeof wake === 'object' && 'all' in wake) this.#controller.enqueueAll(cause);
      else this.#controller.enqueue(textOf(wake), cause);
    });
    this.#subscription.add(this.#keys.follow());
    this.#controller.start();
  }

  stop(): Promise<void> {
    this.#subscription?.unsubscribe();
    return this.#controller.stop();
  }

  async #run(run: ActiveRun): Promise<Outcome> {
    const { operator, make, settings } = this.#setup;
    const { key } = run;
    const hook = this.#hooks.get(key);
    // A hook that has succeeded can still be enqueued by a change of what it read.
    if (!hook && /^postStart\[\d+\]$/.test(key)) return;
    const events = this.#events(run, `${settings.program}-${this.#options.name}`, operator.get());
    const context = contextOf(run, { key, events });
    let outcome: Outcome;
    try {
      outcome = await run.perform(() => (hook ? hook(make(run), context) : this.#options.sync(make(run), context)));
    } catch (error) {
      if (run.interruption || isVersionConflict(error)) throw error;
      await operator.report(run, publicMessage(error)).catch((second: unknown) => {
        run.log.warn('Cannot record the failure in status', { error: second });
      });
      throw error;
    }
    // If the report fails the key is retried, but the hook must not run again.
    if (hook) this.#hooks.set(key, () => {});
    await operator.report(run, undefined);
    this.#hooks.delete(key);
    if (!(outcome instanceof Requeue) && (hook || this.#keys.hasVanished(key))) this.#controller.forget(key);
    return outcome;
  }

  #events(run: ActiveRun, source: string, object: Frozen<KubeObject> | undefined): Events {
    if (object) return this.#setup.recorder.about(object, source, run);
    return {
      normal: (reason, message) => run.log.info(message, { reason }),
      warning: (reason, message) => run.log.warn(message, { reason }),
      about: (other) => this.#events(run, source, other),
      withSuffix: (suffix) => this.#events(run, `${source}-${suffix}`, undefined),
    };
  }
}
