import { clock, logger, random, settings, type Dependant, type Injected } from '@keelson/injection';
import { findCause, isConflict, KeelsonError } from '@keelson/kube';
import { tracker } from '@keelson/tracker';
import { activity, type ControllerState, type RunReport } from '../activity.js';
import { leadership, lostKey, type Candidacy, type Candidate, type Term } from '../leadership.js';
import { PermanentError, Requeue, type Outcome } from './outcome.js';
import { workQueues, type Lane, type WorkQueue } from './queue.js';
import { ActiveRun, type RunBase } from './run.js';
import { Workers } from './workers.js';

const TIMEOUT_MS = 300_000;
const RESYNC_MS = 36_000_000;
const DRAIN_MS = 20_000;
/** After queueing this many keys the event loop gets a turn, since Leases and webhooks share it. */
const SWEEP_KEYS = 2000;

/** How a controller spends its time. */
export interface Pace {
  /** How many keys run at once. By default, what `--workers` says. */
  readonly workers?: number | undefined;
  /** The deadline of one run. Five minutes by default. */
  readonly timeoutMs?: number | undefined;
  /** Every key runs again this often, in the slow lane. Ten hours by default. */
  readonly resyncMs?: number | undefined;
}

/** What a controller does. */
export interface Job extends Pace {
  readonly name: string;
  /** Whether keys that another replica owns are run too, without the right to write. */
  readonly observes: boolean;
  /** A long one is read over several turns of the event loop. */
  keys(): Iterable<string>;
  run(run: ActiveRun): Promise<Outcome>;
  /** Whether gaining a key's bucket runs it. */
  runsOnPromotion?(key: string): boolean;
  /** Sends what the runs have left to send, while their bucket is still ours. */
  flush?(): Promise<void>;
}

export const controllerNeeds = { clock, random, logger, settings, tracker, leadership, activity, workQueues };
export type ControllerNeeds = Injected<typeof controllerNeeds>;

/** Takes keys from a queue, runs a job on each, and decides from the result when the key runs again. */
export class Controller implements Dependant, Candidate {
  readonly name: string;
  readonly #job: Job;
  readonly #needs: ControllerNeeds;
  readonly #queue: WorkQueue;
  readonly #base: RunBase;
  readonly #terms = new Set<Term>();
  readonly #running = new Map<ActiveRun, Promise<void>>();
  /** Runs that are over, but whose key still waits: for their writes to be seen, or for work that ignored its abort. */
  readonly #lingering = new Set<ActiveRun>();
  #candidacy: Candidacy | undefined;
  #cancelResync: (() => void) | undefined;

  constructor(job: Job, needs: ControllerNeeds) {
    const workers = new Workers(job.workers ?? needs.settings.workers, needs.clock, () => this.#startNext());
    const series = Math.floor(needs.random() * 36 ** 5).toString(36);
    let runs = 0;
    this.name = job.name;
    this.#job = job;
    this.#needs = needs;
    this.#queue = needs.workQueues(needs.clock, () => workers.nudge(), job);
    this.#base = {
      dependant: this,
      clock: needs.clock,
      log: needs.logger.with({ controller: job.name }),
      workers,
      timeoutMs: job.timeoutMs ?? TIMEOUT_MS,
      nextId: (): string => `${series}-${++runs}`,
    };
    needs.activity.register(() => this.#state());
  }

  start(): void {
    if (this.#job.observes) this.sweep();
    this.#candidacy = this.#needs.leadership.join(this);
    this.#scheduleResync();
  }

  /** Takes no more keys, lets the runs under way end, and aborts those that take too long. */
  async stop(): Promise<void> {
    this.#queue.close();
    this.#cancelResync?.();
    await Promise.all([this.#candidacy?.withdraw(), this.#drain(undefined, 'drain')]);
    this.#needs.tracker.forget(this);
  }

  wake(key: string, lane: Lane = 'fast'): void {
    if (this.#job.observes || this.#termOf(key)) this.#queue.add(key, lane);
    // The promotion that brings the key back runs it, and that run reads everything anew.
    else this.#needs.tracker.forget(this, key);
  }

  /** Wakes every key, or those that are wanted, in the slow lane. */
  sweep(wanted: (key: string) => boolean = (): boolean => true): void {
    this.#sweepOn(this.#job.keys()[Symbol.iterator](), wanted);
  }

  /** Drops what a key depends on, explicit leases included. */
  forget(key: string): void {
    this.#needs.tracker.forget(this, key);
  }

  promote(term: Term): void {
    this.#terms.add(term);
    this.#needs.activity.ownership.next({ controller: this.name, bucket: term, owned: true });
    this.sweep((key) => term.covers(key) && (this.#job.runsOnPromotion?.(key) ?? true));
  }

  async demote(term: Term, grace: 'drain' | 'abort'): Promise<void> {
    const first = this.#terms.delete(term);
    await this.#drain(term, grace);
    if (!first) return;
    this.#needs.activity.ownership.next({ controller: this.name, bucket: term, owned: false });
    if (grace === 'drain') await this.#job.flush?.();
    if (!this.#queue.closed) this.sweep((key) => term.covers(key) && !this.#termOf(key));
  }

  #state(): ControllerState {
    const { size, busy } = this.#base.workers;
    const { depth, adds, retries } = this.#queue;
    const now = this.#needs.clock.monotonic();
    const runningMs = [...this.#running.keys(), ...this.#lingering].map(({ startedAt }) => now - startedAt);
    const buckets = this.#candidacy?.buckets ?? [];
    return { name: this.name, workers: size, busy, depth, adds, retries, runningMs, buckets };
  }

  #termOf(key: string): Term | undefined {
    for (const term of this.#terms) if (term.covers(key) && term.held) return term;
    return undefined;
  }

  #sweepOn(keys: Iterator<string>, wanted: (key: string) => boolean): void {
    for (let count = 0; count < SWEEP_KEYS; count++) {
      const next = keys.next();
      if (next.done) return;
      if (wanted(next.value)) this.wake(next.value, 'slow');
    }
    void this.#needs.clock.breathe().then(() => this.#sweepOn(keys, wanted));
  }

  #scheduleResync(): void {
    this.#cancelResync = this.#needs.clock.after(
      this.#job.resyncMs ?? this.#needs.settings.resyncMs ?? RESYNC_MS,
      () => {
        this.sweep();
        this.#scheduleResync();
      },
    );
  }

  /** Ends the runs of a term, or with none those that only observe. */
  async #drain(term: Term | undefined, grace: 'drain' | 'abort'): Promise<void> {
    const runs = [...this.#running].filter(([run]) => run.term === term);
    await new Promise<void>((resolve) => {
      if (grace === 'abort' || runs.length === 0) return resolve();
      const cancel = this.#needs.clock.after(this.#needs.settings.drainMs ?? DRAIN_MS, resolve);
      void Promise.all(runs.map(([, ended]) => ended)).then(() => {
        cancel();
        resolve();
      });
    });
    const reason = this.#queue.closed ? new KeelsonError('The program is stopping.') : lostKey();
    for (const [run] of runs) if (this.#running.has(run)) run.interrupt(reason);
  }

  #startNext(): boolean {
    for (let key = this.#queue.take(); key !== undefined; key = this.#queue.take()) {
      const term = this.#termOf(key);
      if (term || this.#job.observes) {
        const run = new ActiveRun(this.#base, key, term);
        this.#running.set(run, this.#process(run));
        return true;
      }
      this.forget(key);
      this.#queue.forgetFailures(key);
      this.#queue.done(key);
    }
    return false;
  }

  async #process(run: ActiveRun): Promise<void> {
    const { key, startedAt } = run;
    const { activity: watched, clock: time } = this.#needs;
    const waitedMs = startedAt - this.#queue.readySince(key);
    let result: RunReport['result'];
    let outcome: Outcome | undefined;
    let error: unknown;
    try {
      outcome = await this.#job.run(run);
      result = this.#succeeded(key, outcome);
    } catch (thrown) {
      error = thrown;
      result = this.#failed(run, thrown);
    }
    this.#needs.tracker.finish(run, result === 'success' || result === 'requeue');
    this.#running.delete(run);
    // The next run of this key must see what this one wrote.
    const held = run.end();
    if (held) void this.#linger(run, held);
    else this.#queue.done(key);
    const durationMs = time.monotonic() - startedAt;
    const requeueAfterMs = outcome instanceof Requeue ? outcome.afterMs : undefined;
    watched.runs.next({ controller: this.name, key, result, error, requeueAfterMs, waitedMs, durationMs });
  }

  async #linger(run: ActiveRun, held: Promise<unknown>): Promise<void> {
    this.#lingering.add(run);
    await held;
    this.#lingering.delete(run);
    this.#queue.done(run.key);
  }

  #succeeded(key: string, outcome: Outcome): RunReport['result'] {
    this.#queue.forgetFailures(key);
    if (!(outcome instanceof Requeue)) return 'success';
    this.#queue.addAfter(key, outcome.afterMs);
    return 'requeue';
  }

  #failed(run: ActiveRun, error: unknown): RunReport['result'] {
    if (run.interruption) {
      run.log.info('The run was cut short', { error: run.interruption });
      return 'interrupted';
    }
    if (findCause(error, PermanentError)) {
      this.#queue.forgetFailures(run.key);
      run.log.error('The run failed; waiting for a change', { error });
      return 'permanent';
    }
    const retryInMs = Math.round(this.#queue.retry(run.key));
    if (isConflict(error)) run.log.debug('The run met a newer version', { error, retryInMs });
    else run.log.error('The run failed', { error, retryInMs });
    return 'error';
  }
}
