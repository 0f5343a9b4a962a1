import type { LazyCause, Logger, SharedInformer } from '@keelson/injection';
import { parseKey, type Clock, type KubeObject, type Write } from '@keelson/kube';
import type { Authorship } from './authorship.js';
import { Suspect, type Evidence } from './suspect.js';
import { otherManager, warn } from './warning.js';

const FIRST_DELAY_MS = 1000;
/** A loop is over when it has shown no sign for this long. It outlasts the delays of both sides of a fight. */
const CALM_MS = 90_000;
/** A key is watched from this many runs that wrote, so most keys cost one counter. */
const WRITING_RUNS = 3;
const MOST_COUNTED = 10_000;
const MOST_SUSPECTS = 256;
/** When there is no room, a key that has not written for this long gives up its place. */
const IDLE_MS = 10_000;

/** What people are shown of a key that loops. */
export interface Loop {
  readonly type: Evidence['type'];
  readonly paths: readonly string[];
  readonly manager?: string | undefined;
}

interface Slowed {
  loop: Loop;
  readonly object: string;
  delayMs: number;
  until: number;
  /** The delay is over, or was cut short, and the run that it put off is still to come. */
  owed: boolean;
  cancelEnd: () => void;
}

export interface GuardSetup {
  readonly controller: string;
  readonly cache: SharedInformer<KubeObject> | undefined;
  readonly clock: Clock;
  readonly log: Logger;
  readonly authorship: Authorship;
  readonly longestDelayMs: number;
}

/** Finds the keys of one controller that loop, warns once of each, and says how long they must wait. */
export class LoopGuard {
  /** How many loops were found since the start. */
  found = 0;
  readonly #setup: GuardSetup;
  readonly #writingRuns = new Map<string, number>();
  readonly #suspects = new Map<string, Suspect>();
  readonly #slowed = new Map<string, Slowed>();
  #countedSince = 0;
  #sweptAt = -Infinity;

  constructor(setup: GuardSetup) {
    this.#setup = setup;
  }

  /** How many keys loop now. */
  get size(): number {
    return this.#slowed.size;
  }

  loopOf(key: string): Loop | undefined {
    return this.#slowed.get(key)?.loop;
  }

  woken(key: string, cause: LazyCause): void {
    const suspect = this.#suspects.get(key);
    if (!suspect) return;
    suspect.woken(cause);
    const slowed = this.#slowed.get(key);
    const { old, object } = (typeof cause === 'function' && cause.change) || {};
    // The key may hold a finalizer on something that it reads.
    const leaving = object?.metadata.deletionTimestamp && !old?.metadata.deletionTimestamp;
    if (slowed && leaving && slowed.object !== `${object.kind} ${object.metadata.name}`) {
      slowed.until = 0;
      slowed.owed = true;
    }
  }

  /** How long a key that is due must still wait. With 0, its run begins. */
  delayOf(key: string): number {
    const suspect = this.#suspects.get(key);
    if (!suspect) return 0;
    const now = this.#setup.clock.monotonic();
    const evidence = suspect.judge(now, CALM_MS, this.#slowed.has(key));
    if (evidence) this.#slow(key, evidence, now);
    const slowed = this.#slowed.get(key);
    if (slowed) {
      // A timer can fire a moment early.
      if (slowed.until - now >= 1 && !this.#isLeaving(key)) return slowed.until - now;
      slowed.owed = false;
      slowed.until = 0;
    }
    suspect.begin();
    return 0;
  }

  /** Hears each write of a run, and whether it is that run's first. */
  wrote(key: string, write: Write, first: boolean): void {
    const suspect = this.#suspects.get(key) ?? (first ? this.#count(key) : undefined);
    if (!suspect) return;
    suspect.lastWriteAt = this.#setup.clock.monotonic();
    if (write.result === 'stored' || write.result === 'deleted') suspect.wrote(write);
  }

  forget(key: string): void {
    this.#slowed.get(key)?.cancelEnd();
    this.#slowed.delete(key);
    this.#suspects.delete(key);
    this.#writingRuns.delete(key);
  }

  close(): void {
    for (const key of this.#suspects.keys()) this.forget(key);
  }

  /** Keys that are slowed make room, so that a fault that makes every key loop is met for all of them in turn. */
  get #isFull(): boolean {
    return this.#suspects.size - this.#slowed.size >= MOST_SUSPECTS;
  }

  #isLeaving(key: string): boolean {
    const { cache } = this.#setup;
    const object = cache?.get(parseKey(key));
    return !!cache && (!object || !!object.metadata.deletionTimestamp);
  }

  #count(key: string): Suspect | undefined {
    const { controller, authorship, clock } = this.#setup;
    const now = clock.monotonic();
    if (this.#writingRuns.size >= MOST_COUNTED || now - this.#countedSince > CALM_MS * WRITING_RUNS) {
      this.#writingRuns.clear();
      this.#countedSince = now;
    }
    const runs = (this.#writingRuns.get(key) ?? 0) + 1;
    this.#writingRuns.set(key, runs);
    if (runs < WRITING_RUNS) return undefined;
    this.#sweep(now);
    if (this.#isFull) return undefined;
    const suspect = new Suspect({ controller, key }, authorship);
    this.#suspects.set(key, suspect);
    return suspect;
  }

  #sweep(now: number): void {
    if (now - this.#sweptAt < FIRST_DELAY_MS) return;
    this.#sweptAt = now;
    const idleMs = this.#isFull ? IDLE_MS : CALM_MS;
    for (const [key, { lastWriteAt }] of this.#suspects) {
      if (now - lastWriteAt > idleMs && !this.#slowed.has(key)) this.#suspects.delete(key);
    }
  }

  #slow(key: string, evidence: Evidence, now: number): void {
    const { clock, log, longestDelayMs } = this.#setup;
    const slowed = this.#slowed.get(key) ?? this.#report(key, evidence);
    slowed.cancelEnd();
    slowed.cancelEnd = clock.after(CALM_MS, () => {
      this.forget(key);
      log.info('The loop has ended', { key });
    });
    if (slowed.owed) return;
    slowed.delayMs = Math.min(longestDelayMs, slowed.delayMs * 2 || FIRST_DELAY_MS);
    slowed.until = now + slowed.delayMs;
    slowed.owed = true;
  }

  #report(key: string, evidence: Evidence): Slowed {
    const { type, paths, object } = evidence;
    const slowed: Slowed = {
      loop: { type, paths },
      object: `${object.kind} ${object.name}`,
      delayMs: 0,
      until: 0,
      owed: false,
      cancelEnd: () => {},
    };
    this.found++;
    this.#slowed.set(key, slowed);
    void otherManager(evidence).then((manager) => {
      slowed.loop = { type, paths, manager };
      warn(this.#setup.log, key, evidence, manager);
    });
    return slowed;
  }
}
