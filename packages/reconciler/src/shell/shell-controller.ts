import type { Cause, Injected, Logger } from '@keelson/injection';
import { formatKey, parseApiVersion, parseKey, type Frozen } from '@keelson/kube';
import { Subscription, type Observable } from 'rxjs';
import type { Controller } from '../controller/controller.js';
import type { controllerNeeds } from '../controller/factory.js';
import type { ControllerDefinition } from '../controller/definition.js';
import type { ShellOptions } from './reconciler.js';
import { Shell, type ShellSetup } from './shell.js';
import type { WakeSource } from './wake-sources.js';
import type { Wake } from './wake.js';
import type { WithStatus } from './writer.js';

type Options = Omit<ControllerDefinition, 'keys' | 'run'> &
  Pick<ShellOptions<WithStatus, never, never, never>, 'promoteFilter' | 'onPromote' | 'onDemote'>;

interface Setup extends ShellSetup, Injected<typeof controllerNeeds> {
  readonly logger: Logger;
  readonly enabled: Observable<boolean>;
  readonly sources: readonly WakeSource[];
}

/** The controller of a kind: it enqueues a key when its object or a source in `wakeOn` changes, and runs the shell. */
export class ShellController {
  readonly #controller: Controller;
  readonly #shell: Shell;
  readonly #setup: Setup;
  readonly #log: Logger;
  readonly #subscriptions = new Subscription();
  #enabled: boolean | undefined;

  constructor({ promoteFilter, onPromote, onDemote, ...options }: Options, setup: Setup) {
    const { cache, recorder } = setup;
    this.#setup = setup;
    this.#log = setup.logger.with({ controller: options.name });
    this.#controller = setup.createController(
      {
        ...options,
        cache,
        *keys() {
          // The list is read slowly, and an object may be deleted meanwhile.
          for (const { metadata } of cache.list())
            if (cache.covers(metadata.namespace) && cache.get(metadata)) yield formatKey(metadata);
        },
        runsOnPromotion: (key) => {
          const object = promoteFilter && cache.get(parseKey(key));
          return !object || !!object.metadata.deletionTimestamp || this.#passes(promoteFilter, object);
        },
        run: (run) => (this.#enabled ? this.#shell.run(run) : Promise.resolve()),
        flush: () => recorder.flush(),
      },
      setup.neededValues,
    );
    this.#controller.ownership.subscribe(({ bucket, owned }) => (owned ? onPromote : onDemote)?.(bucket));
    this.#shell = new Shell(setup, this.#controller);
  }

  start(): void {
    const { cache, sources, enabled } = this.#setup;
    // Without workers, a queue would only fill, and a Lease would keep the keys from replicas that have some.
    if (this.#controller.config.workers === 0) return;
    this.#subscriptions.add(cache.changes.subscribe((change) => this.#shell.changed(change)));
    for (const { triggers } of sources)
      this.#subscriptions.add(triggers.subscribe(({ wake, cause }) => this.#enqueue(wake, cause)));
    this.#subscriptions.add(
      enabled.subscribe((on) => {
        if (on && this.#enabled === false) this.#controller.enqueueAll({ type: 'source', source: 'being enabled' });
        this.#enabled = on;
      }),
    );
    this.#controller.start();
  }

  stop(): Promise<void> {
    this.#subscriptions.unsubscribe();
    return this.#controller.stop();
  }

  /** A filter that throws on one object must not keep the rest from running. */
  #passes(filter: (object: Frozen<WithStatus>) => boolean, object: Frozen<WithStatus>): boolean {
    try {
      return filter(object);
    } catch (error) {
      this.#log.error('A filter failed; running the key anyway', { key: formatKey(object.metadata), error });
      return true;
    }
  }

  #enqueue(wake: Wake, cause: Cause): void {
    const { cache } = this.#setup;
    if (typeof wake === 'object' && 'all' in wake) {
      return this.#controller.enqueueAll(cause, (key) => {
        const object = cache.get(parseKey(key));
        return !!object && this.#passes((one) => wake.all(one), object);
      });
    }
    const target: Exclude<typeof wake, string> = typeof wake === 'string' ? parseKey(wake) : wake;
    const { kind, group, namespaced } = this.#setup.kind;
    if (target.kind && target.kind !== kind) return;
    if (target.apiVersion && parseApiVersion(target.apiVersion).group !== group) return;
    const key = { namespace: namespaced ? target.namespace : undefined, name: target.name };
    if (namespaced && !key.namespace) return this.#log.warn('Ignored a key without a namespace', { key: key.name });
    if (cache.covers(key.namespace) && cache.get(key)) this.#controller.enqueue(formatKey(key), cause);
  }
}
