import type { Cause, SharedInformer } from '@keelson/injection';
import { parseKey, type Clock, type Frozen, type KubeObject } from '@keelson/kube';
import { Causes } from './causes.js';
import type { TrackedRead } from './dependencies.js';
import { BOUNDS, type DelayReason, type KeyStatus, type RunRecord } from './records.js';
import { KeyRecord, NO_RUNS, type RunHistory } from './run-history.js';
import { RunRecorder } from './run-recorder.js';

/** The controller that a journal is about. */
export interface JournaledController {
  readonly name: string;
  /** The objects that its keys name, if they name any. */
  readonly cache: SharedInformer<KubeObject> | undefined;
  readonly keys: () => Iterable<string>;
  readonly owns: (key: string) => boolean;
  /** Whether another replica is known to own a key. */
  readonly isElsewhere: (key: string) => boolean;
  readonly dependencies: (key: string) => TrackedRead[];
}

export type RunHistories = Readonly<Record<'healthy' | 'failing', RunHistory>>;

const UNKNOWN: KeyStatus = { state: 'idle', failures: 0 };

/** Why the keys of one controller ran, what the runs did, and what comes next. */
export class ControllerJournal {
  readonly name: string;
  readonly cache: JournaledController['cache'];
  readonly owns: JournaledController['owns'];
  readonly dependencies: JournaledController['dependencies'];
  runCount = 0;
  errorCount = 0;
  readonly #controller: JournaledController;
  readonly #clock: Clock;
  readonly #histories: RunHistories;
  readonly #entries = new Map<string, KeyRecord>();
  #cancelRelease: (() => void) | undefined;
  #closed = false;

  constructor(controller: JournaledController, clock: Clock, histories: RunHistories) {
    this.name = controller.name;
    this.cache = controller.cache;
    this.owns = controller.owns;
    this.dependencies = controller.dependencies;
    this.#controller = controller;
    this.#clock = clock;
    this.#histories = histories;
  }

  /** Every key that exists, and every other of which something is known, once each. */
  *keys(): Generator<string> {
    const known = new Set(this.#entries.keys());
    yield* known;
    for (const key of this.#controller.keys()) if (!known.has(key)) yield key;
  }

  /** The object that a key names, if the cache has it. */
  objectOf(key: string): Frozen<KubeObject> | undefined {
    const named = parseKey(key);
    return this.cache?.covers(named.namespace) ? this.cache.get(named) : undefined;
  }

  status(key: string): KeyStatus {
    const entry = this.#entries.get(key);
    if (!entry) return UNKNOWN;
    const { next, failures, error } = entry;
    const leftMs = next ? next.due - this.#clock.monotonic() : Infinity;
    const queued = leftMs <= 0 || (entry.causes && next?.type !== 'loop');
    return {
      state: entry.running ? 'running' : queued ? 'queued' : 'idle',
      next: next && { at: this.#clock.now() + leftMs, type: next.type },
      failures,
      error,
      lastRunAt: entry.runs[0]?.startedAt,
    };
  }

  /** Newest first. */
  runs(key: string): readonly RunRecord[] {
    return this.#entries.get(key)?.runs ?? NO_RUNS;
  }

  enqueued(key: string, cause: Cause): void {
    if (this.#closed) return;
    (this.#entryOf(key).causes ??= new Causes()).add(cause, this.#clock.now());
  }

  /** Notes that the queue will hand the key out after a delay. */
  delayed(key: string, afterMs: number, type: DelayReason): void {
    if (this.#closed) return;
    const entry = this.#entryOf(key);
    // The queue has handed the key out, and the run that is put off still has that reason.
    if (type === 'loop') this.#endDelay(entry);
    entry.next = { due: this.#clock.monotonic() + Math.max(0, afterMs), type };
  }

  /** Hands the causes so far to a run. Later ones belong to the next. */
  begin(key: string): RunRecorder {
    const entry = this.#entryOf(key);
    this.#endDelay(entry);
    const { causes = new Causes() } = entry;
    if (entry.goneAt !== undefined && this.objectOf(key)) entry.clearFailures();
    entry.causes = entry.next = entry.goneAt = undefined;
    entry.running = true;
    return new RunRecorder(causes, this.#clock.now());
  }

  end(key: string, record: RunRecord): void {
    const entry = this.#entryOf(key);
    const failed = record.result === 'error' || record.result === 'permanent';
    this.runCount++;
    if (failed) this.errorCount++;
    entry.running = false;
    if (record.result !== 'interrupted') {
      entry.failures = failed ? entry.failures + 1 : 0;
      entry.error = record.error;
    }
    this.#histories[entry.failures > 0 ? 'failing' : 'healthy'].put(entry, record);
  }

  /** The queue has dropped the key without a run, since another replica has it. */
  skipped(key: string): void {
    const entry = this.#entries.get(key);
    if (entry) entry.causes = entry.next = undefined;
  }

  /**
   * The key is deleted or lost. Unless it runs again, what is known of it is dropped after a while. The state of a lost key
   * stays for as long as no other replica is known to have it, as while the API server is down.
   */
  release(key: string): void {
    const entry = this.#entries.get(key);
    if (!entry || this.#closed) return;
    if (!entry.running && !this.#isLastKnown(key)) {
      entry.clearFailures();
      entry.leaveIfEmpty();
    }
    entry.goneAt ??= this.#clock.monotonic();
    this.#releaseLater();
  }

  close(): void {
    this.#closed = true;
    this.#cancelRelease?.();
  }

  /** Makes a cause of the timer or retry of a key that is handed out, unless something else came first. */
  #endDelay(entry: KeyRecord): void {
    const { next } = entry;
    if (!next || next.type === 'loop') return;
    const leftMs = next.due - this.#clock.monotonic();
    // A timer can fire a moment early.
    if (leftMs > 0 && entry.causes) return;
    (entry.causes ??= new Causes()).add({ type: next.type }, this.#clock.now() + Math.min(0, Math.round(leftMs)));
  }

  /** One timer serves all keys, so each stays for between one period and two. */
  #releaseLater(): void {
    this.#cancelRelease ??= this.#clock.after(BOUNDS.goneMs, () => {
      this.#cancelRelease = undefined;
      const before = this.#clock.monotonic() - BOUNDS.goneMs;
      for (const entry of this.#entries.values()) {
        if (entry.goneAt === undefined) continue;
        if (entry.goneAt > before || entry.running || entry.next || this.#isLastKnown(entry.key)) this.#releaseLater();
        else {
          entry.clearFailures();
          entry.dropRuns();
        }
      }
    });
  }

  #isLastKnown(key: string): boolean {
    const exists = !this.cache || !!this.objectOf(key);
    return exists && !this.owns(key) && !this.#controller.isElsewhere(key);
  }

  #entryOf(key: string): KeyRecord {
    return this.#entries.get(key) ?? new KeyRecord(key, this.#entries, !!this.cache);
  }
}
