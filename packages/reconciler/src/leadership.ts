import { token, type Token } from '@keelson/injection';

/** One unbroken spell in which this replica owns some of a controller's keys. */
export interface Term {
  covers(key: string): boolean;
  /** Throws if another replica could own those keys by now. */
  assertHeld(): void;
}

/** A controller, as leadership sees it. */
export interface Candidate {
  readonly name: string;
  promote(term: Term): void;
  /** Starts no more runs in the term, and resolves once those under way have ended or been aborted. */
  demote(term: Term, graceMs: number): Promise<void>;
}

/** Decides which replica owns which keys. */
export interface Leadership {
  join(candidate: Candidate): void;
}

const everyKey: Term = { covers: () => true, assertHeld: () => {} };

/** By default a process takes itself for the only replica. */
export const leadership: Token<Leadership> = token<Leadership>('leadership', {
  value: { join: (candidate) => candidate.promote(everyKey) },
});
