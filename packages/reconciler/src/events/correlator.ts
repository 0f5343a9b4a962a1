import { TokenBucket, type Clock } from '@keelson/kube';

/** The limits are client-go's, so that Events look as operators expect. */
const BURST = 25;
const REFILL_PER_SECOND = 1 / 300;
const SIMILAR_MESSAGES = 10;
const SIMILAR_WINDOW_MS = 600_000;
const REMEMBERED = 4096;

export interface Occurrence {
  /** The same text for the same source and object. */
  readonly subject: string;
  readonly type: 'Normal' | 'Warning';
  readonly reason: string;
  readonly message: string;
}

/** One stored Event, and how often it has happened. */
export interface Series {
  /** Absent until it is stored. */
  name?: string | undefined;
  message: string;
  count: number;
}

/** A map that forgets the entry that has gone unused for longest. */
class Recent<V> {
  readonly #entries = new Map<string, V>();

  obtain(key: string, make: () => V): V {
    const value = this.#entries.get(key) ?? make();
    this.#entries.delete(key);
    this.#entries.set(key, value);
    if (this.#entries.size > REMEMBERED) this.#entries.delete(this.#entries.keys().next().value ?? '');
    return value;
  }
}

/** Counts repeats, combines messages that differ only in their text, and silences an object that floods. */
export class Correlator {
  readonly #clock: Clock;
  readonly #limits = new Recent<TokenBucket>();
  readonly #similar = new Recent<{ readonly messages: Set<string>; at: number }>();
  readonly #series = new Recent<Series>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** The series to store, or nothing if the object is over its limit. A silenced occurrence still counts. */
  correlate({ subject, type, reason, message }: Occurrence): Series | undefined {
    const now = this.#clock.monotonic();
    const sort = `${subject} ${type} ${reason}`;
    const similar = this.#similar.obtain(sort, () => ({ messages: new Set(), at: now }));
    if (now - similar.at > SIMILAR_WINDOW_MS) similar.messages.clear();
    similar.at = now;
    if (similar.messages.size < SIMILAR_MESSAGES) similar.messages.add(message);
    const combined = similar.messages.size >= SIMILAR_MESSAGES;

    const series = this.#series.obtain(combined ? sort : `${sort}\n${message}`, () => ({ message, count: 0 }));
    series.count++;
    if (combined) series.message = `(combined from similar events): ${message}`;
    const limit = this.#limits.obtain(
      `${subject} ${type}`,
      () => new TokenBucket(this.#clock, REFILL_PER_SECOND, BURST),
    );
    return limit.tryTake() ? series : undefined;
  }
}
