import type { RequestInterceptor } from '@keelson/kube';
import type { Cause, ObjectRef } from './cause.js';
import { token, type Token } from './container/token.js';

/** One run of one key. Every call about that run is given the same object. */
export interface ObservedRun {
  readonly controller: string;
  readonly key: string;
  /** As in the log. */
  readonly id: string;
  /** False on a replica that does not own the key, and so only calls `observe` or `deleted`. */
  readonly leads: boolean;
}

/** A question that a run asked of a cache or of the API server. The answer is not reported. */
export interface RunRead {
  readonly kind: string;
  readonly query: string;
  /** `tracked` and `untracked` reads are of a cache. */
  readonly how: 'tracked' | 'untracked' | 'live';
}

/** A write that a run sent. Its content is not reported. */
export interface RunWrite {
  /** In RBAC's words, so an apply is a `patch`. */
  readonly verb: string;
  readonly object: ObjectRef;
  readonly subresource?: string | undefined;
  /** `unknown` if the reply was lost, so that the write may have happened. */
  readonly result: 'stored' | 'deleted' | 'refused' | 'unknown';
  readonly uid?: string | undefined;
  readonly resourceVersion?: string | undefined;
}

/** How a run ended. */
export interface RunReport {
  readonly result: 'success' | 'requeue' | 'error' | 'permanent' | 'interrupted';
  /** What a run that failed threw. It may quote a Secret. */
  readonly error?: unknown;
  readonly requeueAfterMs?: number | undefined;
  /** How long the key waited for a worker. */
  readonly waitedMs: number;
  readonly durationMs: number;
}

/** The generation that a run reconciles, and the conditions that it marks. */
export interface RunMarks {
  readonly uid: string | undefined;
  readonly generation: number | undefined;
  /** Absent if the controller keeps no conditions. */
  readonly conditions: { readonly top: string; readonly dependents: readonly string[] } | undefined;
  /** The types that the run has marked so far. */
  marked(): Iterable<string>;
}

/** Why a key keeps running. */
export interface Loop {
  /** `self`: the key's own writes enqueue it. `fight`: it and another writer undo each other's writes. */
  readonly type: 'self' | 'fight';
  readonly object: ObjectRef;
  /** The fields that keep changing. Absent if the object keeps being created and deleted. */
  readonly paths: readonly string[] | undefined;
  /** Looks for the other side, which may take a request. `controller` and `key` are known if it is in this process. */
  findOtherWriter(): Promise<{ manager: string; controller?: string; key?: string } | undefined>;
}

/** What an observer puts around one run or webhook request, such as a span. It also intercepts that work's API calls. */
export interface Instrumentation extends RequestInterceptor {
  /** Added to each log line of the work. */
  readonly logFields: Readonly<Record<string, string | undefined>>;
  /** Calls the author's code. */
  around<T>(work: () => T): T;
}

/** Hears what controllers do. A program behaves the same with any observer, or with none. */
export interface RunObserver {
  /** A key was put on the queue, for this cause. */
  enqueued?(controller: string, key: string, cause: Cause): void;
  /** The key will run after a delay: one that it asked for, a back-off, or one that slows a loop. */
  delayed?(controller: string, key: string, delayMs: number, reason: 'timer' | 'retry' | 'loop'): void;
  /** The key left the queue without a run, because another replica now owns it. */
  skipped?(controller: string, key: string): void;
  /** The key's object was deleted, or belongs to another replica. */
  forgotten?(controller: string, key: string): void;
  /** A run has begun. */
  started?(run: ObservedRun): void;
  /** A run has read an object or a list. */
  read?(run: ObservedRun, read: RunRead): void;
  /** A run has sent a write. */
  wrote?(run: ObservedRun, write: RunWrite): void;
  /** A run has ended. */
  finished?(run: ObservedRun, report: RunReport): void;
  /** The key was found to loop, and is slowed down from now on. */
  loopFound?(controller: string, key: string, loop: Loop): void;
  /** The key has shown no sign of its loop for a while, and is no longer slowed down. */
  loopEnded?(controller: string, key: string): void;
  /** @internal Called just before `reconcile` or `finalize`. */
  marking?(run: ObservedRun, marks: RunMarks): void;
  /** @internal Called once for each run, after `started`. */
  instrument?(run: ObservedRun): Instrumentation | undefined;
  /** @internal The instrumentation of the work whose code is calling now, for clients that many runs share. */
  activeInstrumentation?(): Instrumentation | undefined;
}

/** The one observer that controllers report to. By default nobody listens. */
export const runObserver: Token<RunObserver> = token('run observer', { value: {} });
