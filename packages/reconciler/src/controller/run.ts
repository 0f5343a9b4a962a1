import type {
  Dependant,
  Instrumentation,
  Logger,
  ObservedRun,
  Run,
  RunMarks,
  RunObserver,
  RunRead,
} from '@keelson/injection';
import {
  formatKey,
  formatScope,
  holdsLargeInteger,
  isSecretKind,
  KeelsonError,
  thaw,
  type ClientContext,
  type Clock,
  type Cluster,
  type Frozen,
  type Kind,
  type KubeObject,
  type ObjectKey,
  type Scope,
  type WorkInputs,
  type Write,
} from '@keelson/kube';
import { lostKeyError, type LeaderTerm } from '../leadership.js';
import type { LoopGuard } from '../loops/loop-guard.js';
import type { Workers } from './workers.js';

export interface RunServices {
  readonly clock: Clock;
  readonly log: Logger;
  readonly loops: LoopGuard;
  readonly observer: RunObserver;
}

interface RunConfig extends Pick<ActiveRun, 'dependant' | 'key' | 'term'> {
  readonly id: string;
  readonly timeoutMs: number;
  readonly workers: Workers;
}

/**
 * One run of one key. The author's code goes through `perform`, under the deadline. The library's own steps come
 * before and after that, so a run that timed out can still say so in status.
 */
export class ActiveRun implements Run, WorkInputs {
  readonly dependant: Dependant;
  readonly key: string;
  /** The run as observers see it. It holds no object, so an observer may log it or keep it. */
  readonly observed: ObservedRun;
  /** Absent on a replica that only observes the key. */
  readonly term: LeaderTerm | undefined;
  readonly startedAt: number;
  /** What the run has read. Its writes find the digits of integers above 2^53 there. */
  readonly found: WorkInputs['found'] = [];
  /** The observer's, if it has one for this run. */
  interceptor: Instrumentation | undefined;
  sawSecret = false;
  /** The object being reconciled, if there is one, and the cluster that it lives in. */
  object: Frozen<KubeObject> | undefined;
  cluster: Cluster | undefined;
  /** That object as the author's last write to it left it. */
  rewritten: KubeObject | undefined;
  /** Why the run was cut short by shutdown or by the loss of its key. */
  interruption: Error | undefined;
  /** When the key must run again at the latest, however this run ends, on the monotonic clock. */
  requeueAt = Infinity;
  readonly #config: RunConfig;
  readonly #services: RunServices;
  /** Node makes the signal on first use, and most runs never use it. */
  readonly #abort = new AbortController();
  readonly #holds: Promise<unknown>[] = [];
  readonly #deferred: (() => Promise<void>)[] = [];
  #abortReason: Error | undefined;
  /** Set while the author's code runs. It rejects the promise that `perform` returned. */
  #abandon: ((reason: Error) => void) | undefined;
  #log: Logger | undefined;
  #leftMs: number;
  #pauseDeadline: (() => void) | undefined;
  #parked = 0;
  #writes = 0;
  #hasWorker = true;
  #over = false;

  constructor(config: RunConfig, services: RunServices) {
    this.#config = config;
    this.#services = services;
    this.dependant = config.dependant;
    this.key = config.key;
    this.term = config.term;
    this.observed = { controller: config.dependant.name, key: config.key, id: config.id, leads: !!config.term };
    this.startedAt = services.clock.monotonic();
    this.#leftMs = config.timeoutMs;
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  get log(): Logger {
    const { controller, key, id } = this.observed;
    return (this.#log ??= this.#services.log.with(
      { controller, key, run: id, ...this.interceptor?.logFields },
      { redact: false },
    ));
  }

  assertActive(): void {
    if (this.#abortReason) throw this.#abortReason;
    if (!this.#over) return;
    throw new KeelsonError(
      `The run of ${this.key} in ${this.dependant.name} is over, and its listers and clients with it. ` +
        `Await all work inside reconcile, and keep none of them for later.`,
    );
  }

  assertMayWrite(): void {
    this.assertActive();
    this.assertOwnsKey();
  }

  assertOwnsKey(): void {
    if (this.term?.held === false) this.interrupt(lostKeyError());
    if (this.interruption) throw this.interruption;
    if (!this.term) throw new KeelsonError(`This replica only observes ${this.key}. Write from reconcile instead.`);
  }

  recordRead(read: RunRead): void {
    this.#services.observer.read?.(this.observed, read);
  }

  recordMarks(marks: RunMarks): void {
    this.#services.observer.marking?.(this.observed, marks);
  }

  recordFound(kind: Kind, found: WorkInputs['found'][number]): void {
    this.found.push(found);
    if (found && isSecretKind(kind)) this.sawSecret ||= [found].flat().length > 0;
  }

  clientContext(onWrite?: (write: Promise<Write>) => void): ClientContext {
    return {
      interceptor: this.interceptor,
      inputs: this,
      onRead: (...read) => this.#recordLiveRead(...read),
      onWrite: (write) => {
        void write.then((done) => this.#recordWrite(done));
        onWrite?.(write);
      },
    };
  }

  #recordLiveRead(kind: Kind, asked: ObjectKey | Scope, found: readonly Frozen<KubeObject>[]): void {
    const named = 'name' in asked && asked.name !== undefined;
    const query = named ? (kind.namespaced ? formatKey(asked) : asked.name) : `all${formatScope(asked)}`;
    this.recordRead({ kind: kind.kind, query, how: 'live' });
    // Copied, because what a client returns belongs to the caller, who may change it.
    this.found.push(found.filter(holdsLargeInteger).map((object) => thaw<KubeObject>(object)));
    this.sawSecret ||= isSecretKind(kind) && found.length > 0;
  }

  #recordWrite(write: Write): void {
    const { kind, verb, subresource, result, namespace, name = '' } = write;
    const stored = write.result === 'stored' ? write.object : undefined;
    const uid = write.result === 'deleted' ? write.uid : stored?.metadata.uid;
    this.sawSecret ||= !!stored && isSecretKind(kind);
    if (stored && this.#abandon && uid === this.object?.metadata.uid && stored.apiVersion === this.object?.apiVersion)
      this.rewritten = thaw<KubeObject>(stored);
    this.#services.loops.wrote(this.key, write, ++this.#writes === 1);
    const object = { apiVersion: kind.apiVersion, kind: kind.kind, namespace, name };
    const { resourceVersion } = stored?.metadata ?? {};
    this.#services.observer.wrote?.(this.observed, { verb, object, subresource, result, uid, resourceVersion });
  }

  requeueBy(ms: number): void {
    this.requeueAt = Math.min(this.requeueAt, this.#services.clock.monotonic() + ms);
  }

  holdKeyUntil(settled: Promise<unknown>): void {
    this.#holds.push(settled);
  }

  /** Adds a step to the work being performed. It runs last, under the same deadline, and only if that work succeeds. */
  defer(step: () => Promise<void>): void {
    this.#deferred.push(step);
  }

  /** Rejects as soon as the run is aborted. Work that ignores the abort loses its worker, but keeps its key. */
  perform<T>(work: () => T | Promise<T>): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      this.assertActive();
      const returned = this.interceptor ? this.interceptor.around(work) : work();
      if (!(returned instanceof Promise) && this.#deferred.length === 0) return resolve(returned);
      const result = Promise.resolve(returned);
      this.#abandon = (reason): void => {
        this.holdKeyUntil(result);
        reject(reason);
      };
      this.#resumeDeadline();
      const finish = async (value: T): Promise<void> => {
        for (const step of this.#deferred.splice(0)) await step();
        resolve(value);
      };
      result.then(finish).catch(reject);
    }).finally(() => {
      this.#abandon = undefined;
      this.#pauseDeadline?.();
    });
  }

  async park<T>(waiting: Promise<T>): Promise<T> {
    this.#parked++;
    this.#pauseDeadline?.();
    this.#releaseWorker();
    try {
      return await waiting;
    } finally {
      if (--this.#parked === 0 && !this.#over) await this.#reacquireWorker();
    }
  }

  interrupt(reason: Error): void {
    this.#abortWith((this.interruption ??= reason));
  }

  /** Ends the run and frees its worker. Returns what its key must still wait for, if anything. */
  end(): Promise<unknown> | undefined {
    this.#over = true;
    this.found.length = 0;
    this.#releaseWorker();
    return this.#holds.length > 0 ? Promise.allSettled(this.#holds) : undefined;
  }

  #abortWith(reason: Error): void {
    this.#abortReason ??= reason;
    this.#abandon?.(this.#abortReason);
    this.#abort.abort(this.#abortReason);
  }

  #releaseWorker(): void {
    if (this.#hasWorker) this.#config.workers.release();
    this.#hasWorker = false;
  }

  async #reacquireWorker(): Promise<void> {
    await this.#config.workers.reacquire();
    if (this.#hasWorker || this.#over || this.#parked > 0) return this.#config.workers.release();
    this.#hasWorker = true;
    this.#resumeDeadline();
  }

  /** The deadline counts only the time in which the author's code runs and is not parked. */
  #resumeDeadline(): void {
    if (!this.#abandon || this.#parked > 0 || this.#pauseDeadline) return;
    const { clock } = this.#services;
    const since = clock.monotonic();
    const cancel = clock.after(this.#leftMs, () => {
      this.#abortWith(
        new KeelsonError(
          `The run did not end within ${this.#config.timeoutMs / 1000} s, and its key waits until it does. ` +
            `Pass the run's signal to slow calls, or raise timeoutMs.`,
        ),
      );
    });
    this.#pauseDeadline = (): void => {
      cancel();
      this.#leftMs -= clock.monotonic() - since;
      this.#pauseDeadline = undefined;
    };
  }
}
