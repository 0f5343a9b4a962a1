import {
  clock,
  runObserver,
  token,
  type Cause,
  type RunObserver,
  type SharedInformer,
  type Token,
} from '@keelson/injection';
import { parseKey, type Clock, type KubeObject, type Write } from '@keelson/kube';
import { Authorship } from './authorship.js';
import { LoopDetector, type LoopEvidence } from './loop-detector.js';
import { loopOf } from './other-writer.js';

const FIRST_DELAY_MS = 1000;
/** A loop is over when it has shown no sign for this long. It outlasts the delays of both sides of a fight. */
const QUIET_MS = 90_000;
/** A key gets a detector after this many runs that wrote, so most keys cost only a counter. */
const WRITING_RUNS = 3;
const MAX_COUNTED = 10_000;
const MAX_DETECTORS = 256;
/** When all detectors are in use, that of a key which has not written for this long is dropped. */
const IDLE_MS = 10_000;

interface SlowedKey {
  /** The kind and name of the object that the loop is about. */
  readonly object: string;
  delayMs: number;
  until: number;
  /** A run was delayed and has not begun yet. Further signs of the loop do not delay it again. */
  runPending: boolean;
  cancelEnd?: () => void;
}

interface GuardSetup {
  readonly controller: string;
  readonly cache: SharedInformer<KubeObject> | undefined;
  readonly clock: Clock;
  readonly observer: RunObserver;
  readonly authorship: Authorship;
  readonly maxDelayMs: number;
}

/** Finds the keys of one controller that loop, and says how long they must wait. */
export class LoopGuard {
  readonly #setup: GuardSetup;
  readonly #writingRuns = new Map<string, number>();
  readonly #detectors = new Map<string, LoopDetector>();
  readonly #slowed = new Map<string, SlowedKey>();
  #countedSince = 0;
  #droppedAt = -Infinity;

  constructor(setup: GuardSetup) {
    this.#setup = setup;
  }

  enqueued(key: string, cause: Cause): void {
    const detector = this.#detectors.get(key);
    if (!detector) return;
    detector.enqueued(cause);
    const slowed = this.#slowed.get(key);
    const { old, object } = ('object' in cause && cause.event) || {};
    // A deletion of something that the key reads ends the delay, since the key may hold a finalizer on it.
    const deleting = object?.metadata.deletionTimestamp && !old?.metadata.deletionTimestamp;
    if (slowed && deleting && slowed.object !== `${object.kind} ${object.metadata.name}`) {
      slowed.until = 0;
      slowed.runPending = true;
    }
  }

  /** How long a key that is due must still wait. With 0, its run begins. */
  delayOf(key: string): number {
    const detector = this.#detectors.get(key);
    if (!detector) return 0;
    const now = this.#setup.clock.monotonic();
    const evidence = detector.detect(now, QUIET_MS, this.#slowed.has(key));
    if (evidence) this.#slow(key, evidence, now);
    const slowed = this.#slowed.get(key);
    if (slowed) {
      // A timer can fire a moment early.
      if (slowed.until - now >= 1 && !this.#isDeleting(key)) return slowed.until - now;
      slowed.runPending = false;
      slowed.until = 0;
    }
    detector.runStarted();
    return 0;
  }

  /** Called after each write of a run. `first` marks the run's first write. */
  wrote(key: string, write: Write, first: boolean): void {
    const detector = this.#detectors.get(key) ?? (first ? this.#count(key) : undefined);
    if (!detector) return;
    detector.lastWriteAt = this.#setup.clock.monotonic();
    if (write.result === 'stored' || write.result === 'deleted') detector.wrote(write);
  }

  forget(key: string): void {
    this.#slowed.get(key)?.cancelEnd?.();
    this.#slowed.delete(key);
    this.#detectors.delete(key);
    this.#writingRuns.delete(key);
  }

  close(): void {
    for (const key of this.#detectors.keys()) this.forget(key);
  }

  /** Slowed keys are not counted, so a bug that makes every key loop is found for all of them in turn. */
  get #isFull(): boolean {
    return this.#detectors.size - this.#slowed.size >= MAX_DETECTORS;
  }

  #isDeleting(key: string): boolean {
    const { cache } = this.#setup;
    const named = parseKey(key);
    if (!cache?.covers(named.namespace)) return false;
    const object = cache.get(named);
    return !object || !!object.metadata.deletionTimestamp;
  }

  #count(key: string): LoopDetector | undefined {
    const { controller, authorship } = this.#setup;
    const now = this.#setup.clock.monotonic();
    if (this.#writingRuns.size >= MAX_COUNTED || now - this.#countedSince > QUIET_MS * WRITING_RUNS) {
      this.#writingRuns.clear();
      this.#countedSince = now;
    }
    const runs = (this.#writingRuns.get(key) ?? 0) + 1;
    this.#writingRuns.set(key, runs);
    if (runs < WRITING_RUNS) return undefined;
    this.#dropIdleDetectors(now);
    if (this.#isFull) return undefined;
    const detector = new LoopDetector({ controller, key }, authorship);
    this.#detectors.set(key, detector);
    return detector;
  }

  #dropIdleDetectors(now: number): void {
    if (now - this.#droppedAt < FIRST_DELAY_MS) return;
    this.#droppedAt = now;
    const idleMs = this.#isFull ? IDLE_MS : QUIET_MS;
    for (const [key, { lastWriteAt }] of this.#detectors) {
      if (now - lastWriteAt > idleMs && !this.#slowed.has(key)) this.#detectors.delete(key);
    }
  }

  #slow(key: string, evidence: LoopEvidence, now: number): void {
    const { controller, observer, maxDelayMs } = this.#setup;
    let slowed = this.#slowed.get(key);
    if (!slowed) {
      const { kind, name } = evidence.object;
      slowed = { object: `${kind} ${name}`, delayMs: 0, until: 0, runPending: false };
      this.#slowed.set(key, slowed);
      observer.loopFound?.(controller, key, loopOf(evidence));
    }
    slowed.cancelEnd?.();
    slowed.cancelEnd = this.#setup.clock.after(QUIET_MS, () => {
      this.forget(key);
      observer.loopEnded?.(controller, key);
    });
    if (slowed.runPending) return;
    slowed.delayMs = Math.min(maxDelayMs, slowed.delayMs * 2 || FIRST_DELAY_MS);
    slowed.until = now + slowed.delayMs;
    slowed.runPending = true;
  }
}

/** A simulation makes it 0, since a loop that is slowed could pass for a program at rest. */
export const maxLoopDelayMs: Token<number> = token('longest loop delay', { value: 30_000 });

/** Makes each controller's guard. They share what was written, since a loop can pass through several controllers. */
export const loopGuards: Token<(controller: string, cache: GuardSetup['cache']) => LoopGuard> = token('loop guards', {
  inject: { clock, observer: runObserver, maxDelayMs: maxLoopDelayMs },
  create: (given) => {
    const authorship = new Authorship();
    return (controller, cache) => new LoopGuard({ ...given, authorship, controller, cache });
  },
});
