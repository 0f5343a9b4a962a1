import type { Causes } from './causes.js';
import { BOUNDS, shortened, type DelayReason, type RunRecord } from './records.js';

export const NO_RUNS: readonly RunRecord[] = [];

/** What is known of one key of one controller. It leaves its map as soon as it says nothing. */
export class KeyRecord {
  readonly key: string;
  /** Those of its next run. */
  causes: Causes | undefined;
  running = false;
  /** `due` is on the monotonic clock. */
  next: { readonly due: number; readonly type: DelayReason } | undefined;
  failures = 0;
  /** Of the last run, while it is failing. It outlasts the runs, so that a list of keys can always say why. */
  error: string | undefined;
  /** When it was deleted or lost, on the monotonic clock. */
  goneAt: number | undefined;
  /** Newest first. */
  runs = NO_RUNS;
  history: RunHistory | undefined;
  readonly #home: Map<string, KeyRecord>;
  readonly #namesObject: boolean;

  constructor(key: string, home: Map<string, KeyRecord>, namesObject: boolean) {
    this.key = key;
    this.#home = home;
    this.#namesObject = namesObject;
    home.set(key, this);
  }

  clearFailures(): void {
    this.failures = 0;
    this.error = undefined;
  }

  dropRuns(): void {
    this.history?.remove(this);
    this.runs = NO_RUNS;
    this.error &&= shortened(this.error, BOUNDS.summaryLength);
    // No deletion will ever release such a key, and there can be any number of them.
    if (!this.#namesObject && !this.causes && !this.running && !this.next) this.failures = 0;
    this.leaveIfEmpty();
  }

  leaveIfEmpty(): void {
    if (!this.causes && !this.running && !this.next && !this.failures && !this.history) this.#home.delete(this.key);
  }
}

function weightOf({ causes, reads, writes, error = '' }: RunRecord): number {
  let weight = 4 + causes.length + reads.length + writes.length + Math.ceil(error.length / 100);
  for (const cause of causes) if ('paths' in cause) weight += cause.paths.length;
  return weight;
}

/** Bounds the runs that keys hold. When it is full, the keys that ran longest ago lose theirs. */
export class RunHistory {
  /** With the weight of their runs, in the order in which they last ran. */
  readonly #keys = new Map<KeyRecord, number>();
  /** It lasts as long as the map. A new iterator would have to step over every key that was removed before it. */
  readonly #oldest = this.#keys.keys();
  #weight = 0;

  put(entry: KeyRecord, record: RunRecord): void {
    entry.history?.remove(entry);
    entry.runs = [record].concat(entry.runs.slice(0, BOUNDS.runsOfKey - 1));
    entry.history = this;
    let weight = 0;
    for (const run of entry.runs) weight += weightOf(run);
    this.#keys.set(entry, weight);
    this.#weight += weight;
    while (this.#weight > BOUNDS.entries) this.#oldest.next().value?.dropRuns();
  }

  remove(entry: KeyRecord): void {
    entry.history = undefined;
    this.#weight -= this.#keys.get(entry) ?? 0;
    this.#keys.delete(entry);
  }
}
