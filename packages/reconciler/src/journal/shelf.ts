import type { Causes } from './causes.js';
import { BOUNDS, shortened, type KeyStatus, type RunRecord } from './records.js';

export const NO_RUNS: readonly RunRecord[] = [];

/** What is known of one key of one controller. It leaves its map as soon as it says nothing. */
export class KeyEntry {
  readonly key: string;
  /** Those of its next run. */
  causes: Causes | undefined;
  running = false;
  /** `due` is on the monotonic clock. */
  next: { readonly due: number; readonly type: NonNullable<KeyStatus['next']>['type'] } | undefined;
  failures = 0;
  /** Of the last run, while it is failing. It outlasts the runs, so that a list of keys can always say why. */
  error: string | undefined;
  /** When it was deleted or lost, on the monotonic clock. */
  goneAt: number | undefined;
  /** Newest first. */
  runs = NO_RUNS;
  weight = 0;
  shelf: Shelf | undefined;
  older: KeyEntry | undefined;
  newer: KeyEntry | undefined;
  readonly #home: Map<string, KeyEntry>;
  readonly #namesObject: boolean;

  constructor(key: string, home: Map<string, KeyEntry>, namesObject: boolean) {
    this.key = key;
    this.#home = home;
    this.#namesObject = namesObject;
    home.set(key, this);
  }

  dropRuns(): void {
    this.shelf?.remove(this);
    this.runs = NO_RUNS;
    this.error &&= shortened(this.error, BOUNDS.summaryLength);
    // No deletion will ever release such a key, and there can be any number of them.
    if (!this.#namesObject && !this.causes && !this.running && !this.next) this.failures = 0;
    this.leaveIfEmpty();
  }

  leaveIfEmpty(): void {
    if (!this.causes && !this.running && !this.next && !this.failures && !this.shelf) this.#home.delete(this.key);
  }
}

function weightOf({ causes, reads, writes, error = '' }: RunRecord): number {
  let weight = 4 + causes.length + reads.length + writes.length + Math.ceil(error.length / 100);
  for (const cause of causes) if ('paths' in cause) weight += cause.paths.length;
  return weight;
}

/** Keys that hold runs, in the order in which they last ran. The oldest lose their runs when the shelf is full. */
export class Shelf {
  #weight = 0;
  #oldest: KeyEntry | undefined;
  #newest: KeyEntry | undefined;

  put(entry: KeyEntry, record: RunRecord): void {
    entry.shelf?.remove(entry);
    const dropped = entry.runs[BOUNDS.runsOfKey - 1];
    entry.weight = (entry.runs.length > 0 ? entry.weight : 0) + weightOf(record) - (dropped ? weightOf(dropped) : 0);
    entry.runs = [record].concat(dropped ? entry.runs.slice(0, -1) : entry.runs);
    entry.shelf = this;
    entry.older = this.#newest;
    if (this.#newest) this.#newest.newer = entry;
    else this.#oldest = entry;
    this.#newest = entry;
    this.#weight += entry.weight;
    while (this.#weight > BOUNDS.entries && this.#oldest) this.#oldest.dropRuns();
  }

  remove(entry: KeyEntry): void {
    if (entry.older) entry.older.newer = entry.newer;
    else this.#oldest = entry.newer;
    if (entry.newer) entry.newer.older = entry.older;
    else this.#newest = entry.older;
    entry.shelf = entry.older = entry.newer = undefined;
    this.#weight -= entry.weight;
  }
}
