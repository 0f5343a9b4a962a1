import type { LazyCause, SharedInformer } from '@keelson/injection';
import type { Clock, KubeObject } from '@keelson/kube';
import type { DependencyView } from '@keelson/tracker';
import { Causes } from './causes.js';
import { BOUNDS, type KeyStatus, type RunRecord } from './records.js';
import { KeyEntry, NO_RUNS, type Shelf } from './shelf.js';
import { Trail } from './trail.js';

/** The controller that a journal is about. */
export interface Subject {
  readonly name: string;
  /** The objects that its keys name, if they name any. */
  readonly cache: SharedInformer<KubeObject> | undefined;
  readonly keys: () => Iterable<string>;
  readonly owns: (key: string) => boolean;
  readonly dependencies: (key: string) => DependencyView[];
}

export type Shelves = Readonly<Record<'healthy' | 'failing', Shelf>>;

const UNKNOWN: KeyStatus = { state: 'idle', failures: 0 };

/** Why the keys of one controller ran, what the runs did, and what comes next. */
export class ControllerJournal {
  readonly name: string;
  readonly cache: Subject['cache'];
  readonly owns: Subject['owns'];
  readonly dependencies: Subject['dependencies'];
  runCount = 0;
  errorCount = 0;
  readonly #subject: Subject;
  readonly #clock: Clock;
  readonly #shelves: Shelves;
  readonly #entries = new Map<string, KeyEntry>();
  #cancelRelease: (() => void) | undefined;
  #closed = false;

  constructor(subject: Subject, clock: Clock, shelves: Shelves) {
    this.name = subject.name;
    this.cache = subject.cache;
    this.owns = subject.owns;
    this.dependencies = subject.dependencies;
    this.#subject = subject;
    this.#clock = clock;
    this.#shelves = shelves;
  }

  /** Every key that exists, and every other of which something is known, once each. */
  *keys(): Generator<string> {
    const known = new Set(this.#entries.keys());
    yield* known;
    for (const key of this.#subject.keys()) if (!known.has(key)) yield key;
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

  woken(key: string, cause: LazyCause): void {
    if (this.#closed) return;
    (this.#entryOf(key).causes ??= new Causes()).add(typeof cause === 'function' ? cause() : cause, this.#clock.now());
  }

  /** Notes that the queue will hand the key out after a delay. */
  expect(key: string, afterMs: number, type: NonNullable<KeyStatus['next']>['type']): void {
    if (this.#closed) return;
    const entry = this.#entryOf(key);
    // The queue has handed the key out, and the run that is put off still has that reason.
    if (type === 'loop') this.#endDelay(entry);
    entry.next = { due: this.#clock.monotonic() + Math.max(0, afterMs), type };
  }

  /** Hands the causes so far to a run. Later ones belong to the next. */
  begin(key: string): Trail {
    const entry = this.#entryOf(key);
    this.#endDelay(entry);
    const { causes = new Causes() } = entry;
    entry.causes = entry.next = entry.goneAt = undefined;
    entry.running = true;
    return new Trail(causes, this.#clock.now());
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
    this.#shelves[entry.failures > 0 ? 'failing' : 'healthy'].put(entry, record);
  }

  /** The queue has dropped the key without a run, since another replica has it. */
  skip(key: string): void {
    const entry = this.#entries.get(key);
    if (entry) entry.causes = entry.next = undefined;
  }

  /** The key is deleted or lost. Unless it runs again, what is known of it is dropped after a while. */
  release(key: string): void {
    const entry = this.#entries.get(key);
    if (!entry || this.#closed) return;
    if (!entry.running) {
      entry.failures = 0;
      entry.error = undefined;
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
  #endDelay(entry: KeyEntry): void {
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
        if (entry.goneAt > before || entry.running || entry.next) this.#releaseLater();
        else {
          entry.failures = 0;
          entry.dropRuns();
        }
      }
    });
  }

  #entryOf(key: string): KeyEntry {
    return this.#entries.get(key) ?? new KeyEntry(key, this.#entries, !!this.cache);
  }
}
