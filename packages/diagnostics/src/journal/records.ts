import type { Cause, RunRead, RunReport, RunWrite } from '@keelson/injection';

/** What the journal keeps at most. */
export const BOUNDS = {
  runsOfKey: 10,
  /** Distinct ones, for each run. */
  causes: 32,
  reads: 64,
  writes: 32,
  /** For each cause. */
  versions: 8,
  errorLength: 1000,
  /** What stays of the error of a failing key whose runs are dropped. */
  summaryLength: 200,
  queryLength: 400,
  /** Causes, paths, reads and writes over all healthy keys. Failing keys have as many again. */
  entries: 50_000,
  /** How long the runs of a key that is deleted or lost can still be looked at. */
  goneMs: 600_000,
} as const;

/** Equal causes are counted. `at` is when the first came, and `versions` are the last few that were merged. */
export type RecordedCause = Cause & { readonly at: number; count: number; versions: readonly string[] };

export type DelayReason = 'retry' | 'timer' | 'loop';

export interface RunRecord {
  /** As in the log. */
  readonly id: string;
  readonly startedAt: number;
  readonly waitedMs: number;
  readonly durationMs: number;
  readonly causes: readonly RecordedCause[];
  readonly reads: readonly RunRead[];
  readonly writes: readonly RunWrite[];
  readonly omitted: { readonly causes: number; readonly reads: number; readonly writes: number };
  readonly result: RunReport['result'];
  /** Without what it quoted of the Secrets that the run read or wrote. */
  readonly error?: string | undefined;
}

export interface KeyStatus {
  readonly state: 'idle' | 'queued' | 'running';
  readonly next?: { readonly at: number; readonly type: DelayReason } | undefined;
  /** Failed runs in a row. */
  readonly failures: number;
  readonly error?: string | undefined;
  readonly lastRunAt?: number | undefined;
}

/** A slice of a string keeps the whole of it alive, so this copies. */
export function shortened(text: string, max: number): string {
  return text.length > max ? `${Buffer.from(text.slice(0, max - 1)).toString()}…` : text;
}
