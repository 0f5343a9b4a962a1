import type { LazyCause, Logger, SharedInformer } from '@keelson/injection';
import { formatKey, parseApiVersion, parseKey, type Frozen, type Kind } from '@keelson/kube';
import { Subscription, type Observable } from 'rxjs';
import { Controller } from '../controller/controller.js';
import type { ControllerNeeds, Job } from '../controller/job.js';
import { follow, type WakeSource } from './follow.js';
import type { ShellOptions } from './reconciler.js';
import { Shell, type ShellSetup } from './shell.js';
import { EVERY_KEY, type Wake } from './wake.js';
import type { WithStatus } from './writer.js';

type Hooks = Pick<ShellOptions<WithStatus, never, never, never>, 'promoteFilter' | 'onPromote' | 'onDemote'>;

/** Leaves out an object that has gone by the time that its turn comes. */
function* keysOf(cache: SharedInformer<WithStatus>): Generator<string> {
  for (const { metadata } of cache.list()) if (cache.get(metadata)) yield formatKey(metadata);
}

/** Joins a shell, a controller and all that wakes its keys. */
export class ShellController {
  readonly #controller: Controller;
  readonly #shell: Shell;
  readonly #kind: Kind;
  readonly #cache: SharedInformer<WithStatus>;
  readonly #sources: readonly WakeSource[];
  readonly #needs: ControllerNeeds;
  readonly #log: Logger;
  readonly #subscriptions = new Subscription();
  readonly #enabled: Observable<boolean>;
  readonly #workers: number | undefined;
  #on: boolean | undefined;

  constructor(
    job: Omit<Job, 'keys' | 'run'> & Hooks & { readonly enabled: Observable<boolean> },
    setup: Omit<ShellSetup, 'wake' | 'forget'>,
    sources: readonly WakeSource[],
    needs: ControllerNeeds,
  ) {
    const keys = (): Iterable<string> => keysOf(setup.cache);
    const { promoteFilter, onPromote, onDemote } = job;
    const runsOnPromotion = (key: string): boolean => {
      const object = promoteFilter && setup.cache.get(parseKey(key));
      return !object || !!object.metadata.deletionTimestamp || this.#passes(promoteFilter, object);
    };
    const flush = (): Promise<void> => setup.recorder.flush();
    this.#controller = new Controller(
      {
        ...job,
        cache: setup.cache,
        keys,
        runsOnPromotion,
        flush,
        run: (run) => (this.#on ? this.#shell.run(run) : Promise.resolve()),
      },
      needs,
    );
    needs.activity.ownership.subscribe(({ controller, bucket, owned }) => {
      if (controller === job.name) (owned ? onPromote : onDemote)?.(bucket);
    });
    this.#shell = new Shell({
      ...setup,
      wake: (key, cause) => this.#controller.wake(key, cause),
      forget: (key) => this.#controller.forget(key),
    });
    this.#kind = setup.kind;
    this.#cache = setup.cache;
    this.#sources = sources;
    this.#enabled = job.enabled;
    this.#workers = job.workers;
    this.#needs = needs;
    this.#log = needs.logger.with({ controller: job.name });
  }

  start(): void {
    // Without workers, a queue would only fill, and a Lease would keep the keys from replicas that have some.
    if (this.#workers === 0) return;
    this.#subscriptions.add(this.#cache.changes.subscribe((change) => this.#shell.changed(change)));
    this.#subscriptions.add(follow(this.#sources, (wake, cause) => this.#wake(wake, cause), this.#needs, this.#log));
    this.#subscriptions.add(
      this.#enabled.subscribe((on) => {
        const resumes = on && this.#on === false;
        this.#on = on;
        if (resumes) this.#wake(EVERY_KEY, { type: 'source', source: 'being enabled' });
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

  #wake(wake: Wake, cause: LazyCause): void {
    if (typeof wake === 'object' && 'all' in wake) {
      return this.#controller.sweep(cause, (key) => {
        const object = this.#cache.get(parseKey(key));
        return !!object && this.#passes((one) => wake.all(one), object);
      });
    }
    const target: Exclude<typeof wake, string> = typeof wake === 'string' ? parseKey(wake) : wake;
    const { kind, group, namespaced } = this.#kind;
    if (target.kind && target.kind !== kind) return;
    if (target.apiVersion && parseApiVersion(target.apiVersion).group !== group) return;
    const key = { namespace: namespaced ? target.namespace : undefined, name: target.name };
    if (namespaced && !key.namespace) return this.#log.warn('Ignored a key without a namespace', { key: key.name });
    if (this.#cache.covers(key.namespace) && this.#cache.get(key)) this.#controller.wake(formatKey(key), cause);
  }
}
