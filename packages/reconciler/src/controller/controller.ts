import type { Cause, Dependant, RunReport } from '@keelson/injection';
import { findCause, isVersionConflict, KeelsonError, withDeadline } from '@keelson/kube';
import type { Tracker } from '@keelson/tracker';
import { Subject } from 'rxjs';
import {
  lostKeyError,
  type Bucket,
  type BucketState,
  type Elector,
  type LeaderAware,
  type Leadership,
  type LeaderTerm,
} from '../leadership.js';
import type { CatchUp } from './catch-up.js';
import type { ControllerDefinition } from './definition.js';
import { PermanentError, Requeue, type Outcome } from './outcome.js';
import type { Lane, WorkQueue } from './queue.js';
import { ActiveRun, type RunServices } from './run.js';
import { Workers } from './workers.js';

/** After enqueueing this many keys the event loop gets a turn, since Leases and webhooks share it. */
const ENQUEUE_BATCH = 2000;

interface ControllerConfig extends ControllerDefinition {
  readonly workers: number;
  readonly timeoutMs: number;
  readonly resyncMs: number;
  /** How long runs may go on after their bucket is given up. */
  readonly drainMs: number;
  readonly runIdPrefix: string;
}

interface ControllerServices extends RunServices {
  readonly queue: WorkQueue;
  readonly tracker: Tracker;
  readonly leadership: Leadership;
  readonly catchUp: CatchUp;
}

export interface ControllerState {
  readonly name: string;
  readonly metricsName: string;
  readonly workers: number;
  readonly busy: number;
  /** Keys that are ready to run. */
  readonly depth: number;
  /** How many keys were queued, and how many delayed, since the start. */
  readonly adds: number;
  readonly retries: number;
  /** The age of each run whose key is not yet free again. */
  readonly runningMs: number[];
  readonly buckets: BucketState[];
}

/** This replica has gained a bucket, or has lost it and ended its runs. */
export interface OwnershipChange {
  readonly controller: string;
  readonly bucket: Bucket;
  readonly owned: boolean;
}

type RunEnd = Omit<RunReport, 'waitedMs' | 'durationMs'>;

/**
 * Takes keys from a queue, runs each, and decides from the result when it runs again. A key goes through `enqueue`,
 * `#startNext` and `#process`. For the controller of a kind, the run itself is `Shell.run`.
 */
export class Controller implements Dependant, LeaderAware {
  readonly name: string;
  readonly config: ControllerConfig;
  readonly ownership = new Subject<OwnershipChange>();
  readonly #services: ControllerServices;
  readonly #workers: Workers;
  readonly #terms = new Set<LeaderTerm>();
  readonly #running = new Map<ActiveRun, Promise<void>>();
  /** Runs whose key is not free: those under way, and those that wait for the caches to show their writes. */
  readonly #holdingKeys = new Set<ActiveRun>();
  #runCount = 0;
  #elector: Elector | undefined;
  #cancelResync: (() => void) | undefined;

  constructor(config: ControllerConfig, services: ControllerServices) {
    this.name = config.name;
    this.config = config;
    this.#services = services;
    this.#workers = new Workers(config.workers, services.clock, () => this.#startNext());
    services.queue.onReady = (): void => this.#workers.scheduleFill();
  }

  get state(): ControllerState {
    const { name, metricsName = name, workers } = this.config;
    const { depth, adds, retries } = this.#services.queue;
    const now = this.#services.clock.monotonic();
    const runningMs = [...this.#holdingKeys].map(({ startedAt }) => now - startedAt);
    const buckets = this.#elector?.buckets ?? [];
    return { name, metricsName, workers, busy: this.#workers.busy, depth, adds, retries, runningMs, buckets };
  }

  start(): void {
    if (this.config.observes) this.enqueueAll({ type: 'source', source: 'start-up' });
    this.#elector = this.#services.leadership.join(this);
    this.#scheduleResync();
  }

  /** Takes no more keys, lets the runs under way end, and aborts those that take too long. */
  async stop(): Promise<void> {
    const { queue, loops, tracker } = this.#services;
    queue.close();
    loops.close();
    this.#cancelResync?.();
    await Promise.all([this.#elector?.withdraw(), this.#endRuns(undefined, 'drain')]);
    tracker.forget(this);
  }

  enqueue(key: string, cause: Cause, lane: Lane = 'fast'): void {
    const { queue, loops, observer } = this.#services;
    // Nothing is lost: if this replica gains the key's bucket, the key runs then and reads everything anew.
    if (!this.config.observes && !this.owns(key)) return this.forget(key);
    observer.enqueued?.(this.name, key, cause);
    loops.enqueued(key, cause);
    queue.add(key, lane);
  }

  /** Enqueues every key, or those that are wanted, in the slow lane. */
  enqueueAll(cause: Cause, wanted: (key: string) => boolean = (): boolean => true): void {
    const enqueueInBatches = async (): Promise<void> => {
      let count = 0;
      for (const key of this.config.keys()) {
        if (wanted(key)) this.enqueue(key, cause, 'slow');
        if (++count % ENQUEUE_BATCH === 0) await this.#services.clock.breathe();
      }
    };
    void enqueueInBatches();
  }

  /** Drops all that is known of a key, its explicit leases in the tracker included. */
  forget(key: string): void {
    const { tracker, loops, observer } = this.#services;
    tracker.forget(this, key);
    loops.forget(key);
    observer.forgotten?.(this.name, key);
  }

  /** Starts a run of the next key that may run now. Returns false if there is none. */
  #startNext(): boolean {
    const { queue } = this.#services;
    for (let key = queue.take(); key !== undefined; key = queue.take()) {
      const term = this.#termOf(key);
      if (term ? this.#postpone(key, term) : this.#skip(key)) continue;
      const { runIdPrefix, timeoutMs } = this.config;
      const id = `${runIdPrefix}-${++this.#runCount}`;
      const run = new ActiveRun({ dependant: this, key, id, term, timeoutMs, workers: this.#workers }, this.#services);
      this.#running.set(run, this.#process(run));
      return true;
    }
    return false;
  }

  /** Drops a key that another replica owns, unless this controller observes such keys. */
  #skip(key: string): boolean {
    const { queue, observer } = this.#services;
    if (this.config.observes) return false;
    observer.skipped?.(this.name, key);
    this.forget(key);
    queue.forgetFailures(key);
    queue.done(key);
    return true;
  }

  /** Puts a key back for later if a cache is behind, or if the key loops. */
  #postpone(key: string, term: LeaderTerm): boolean {
    const { queue, catchUp, loops, observer } = this.#services;
    const caughtUp = catchUp.pending(term, key);
    if (caughtUp) {
      void caughtUp.then(() => {
        queue.add(key, 'slow');
        queue.done(key);
      });
      return true;
    }
    const delayMs = loops.delayOf(key);
    if (delayMs === 0) return false;
    observer.delayed?.(this.name, key, delayMs, 'loop');
    queue.addAfter(key, delayMs);
    queue.done(key);
    return true;
  }

  async #process(run: ActiveRun): Promise<void> {
    const { clock, queue, tracker, observer } = this.#services;
    const waitedMs = run.startedAt - queue.readySince(run.key);
    this.#holdingKeys.add(run);
    observer.started?.(run.observed);
    run.interceptor = observer.instrument?.(run.observed);
    let end: RunEnd;
    try {
      end = this.#succeeded(run, await this.config.run(run));
    } catch (error) {
      end = this.#failed(run, error);
    }
    tracker.finish(run, end.result === 'success' || end.result === 'requeue');
    this.#running.delete(run);
    const held = run.end();
    observer.finished?.(run.observed, { ...end, waitedMs, durationMs: clock.monotonic() - run.startedAt });
    // The next run of this key must see what this one wrote. The worker and `stop` do not wait for that.
    if (held) void held.then(() => this.#release(run));
    else this.#release(run);
  }

  #succeeded(run: ActiveRun, outcome: Outcome): RunEnd {
    this.#services.queue.forgetFailures(run.key);
    const requeueAfterMs = this.#requeue(run, outcome instanceof Requeue ? outcome.afterMs : Infinity);
    return requeueAfterMs === undefined ? { result: 'success' } : { result: 'requeue', requeueAfterMs };
  }

  /** Sets a timer for the earlier of a delay and the run's schedules. Returns its milliseconds, if there is one. */
  #requeue({ key, requeueAt }: ActiveRun, afterMs: number): number | undefined {
    const { queue, observer, clock } = this.#services;
    const ms = Math.min(afterMs, Math.max(0, Math.ceil(requeueAt - clock.monotonic())));
    if (ms === Infinity) return undefined;
    queue.addAfter(key, ms);
    observer.delayed?.(this.name, key, ms, 'timer');
    return ms;
  }

  #failed(run: ActiveRun, error: unknown): RunEnd {
    const { queue, observer } = this.#services;
    const { key, log, interruption } = run;
    if (interruption) {
      log.info('The run was cut short', { error: interruption });
      return { result: 'interrupted', error };
    }
    this.#requeue(run, Infinity);
    if (findCause(error, PermanentError)) {
      queue.forgetFailures(key);
      log.error('The run failed; waiting for a change', { error });
      return { result: 'permanent', error };
    }
    const delayMs = queue.retry(key);
    observer.delayed?.(this.name, key, delayMs, 'retry');
    const retryInMs = Math.round(delayMs);
    if (isVersionConflict(error)) log.debug('The run met a newer version', { error, retryInMs });
    else log.error('The run failed', { error, retryInMs });
    return { result: 'error', error };
  }

  #release(run: ActiveRun): void {
    this.#holdingKeys.delete(run);
    this.#services.queue.done(run.key);
  }

  /** Whether this replica leads the key's bucket. */
  owns(key: string): boolean {
    return !!this.#termOf(key);
  }

  promote(term: LeaderTerm): void {
    const lead = (): void => {
      this.ownership.next({ controller: this.name, bucket: term, owned: true });
      this.enqueueAll({ type: 'promotion' }, (key) => term.covers(key) && (this.config.runsOnPromotion?.(key) ?? true));
    };
    this.#terms.add(term);
    if (term.elected) this.#services.catchUp.takeOver(term, lead);
    else lead();
  }

  async demote(term: LeaderTerm, grace: 'drain' | 'abort'): Promise<void> {
    const neverLed = this.#services.catchUp.abandon(term);
    const first = this.#terms.delete(term);
    await this.#endRuns(term, grace);
    if (!first) return;
    if (!neverLed) this.ownership.next({ controller: this.name, bucket: term, owned: false });
    if (grace === 'drain') await this.config.flush?.();
    if (this.#services.queue.closed) return;
    this.enqueueAll({ type: 'source', source: 'demotion' }, (key) => term.covers(key) && !this.owns(key));
  }

  #termOf(key: string): LeaderTerm | undefined {
    for (const term of this.#terms) if (term.covers(key) && term.held) return term;
    return undefined;
  }

  /** Ends the runs of a term. Without a term, it ends those that only observe. */
  async #endRuns(term: LeaderTerm | undefined, grace: 'drain' | 'abort'): Promise<void> {
    const { clock, queue } = this.#services;
    const runs = [...this.#running].filter(([run]) => run.term === term);
    const error = (): Error => (queue.closed ? new KeelsonError('The program is stopping.') : lostKeyError());
    if (grace === 'drain' && runs.length > 0) {
      const ended = Promise.all(runs.map(([, processed]) => processed));
      await withDeadline({ clock, ms: this.config.drainMs, error }, () => ended).catch(() => {});
    }
    for (const [run] of runs) if (this.#running.has(run)) run.interrupt(error());
  }

  #scheduleResync(): void {
    this.#cancelResync = this.#services.clock.after(this.config.resyncMs, () => {
      this.enqueueAll({ type: 'resync' });
      this.#scheduleResync();
    });
  }
}
