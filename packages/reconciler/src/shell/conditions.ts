import { type Condition, KeelsonError, type StatusShape } from '@keelson/kube';
import { withoutGenerationNote } from './generation-note.js';

export type { Condition };

/**
 * The conditions of the object being reconciled. One that a run does not mark stays as it was, except that on a new
 * generation those that decide readiness go back to Unknown.
 */
export interface Conditions<Type extends string> {
  /** Says that the condition holds for this generation. */
  markTrue(type: Type, reason?: string, message?: string): void;
  /** Says that the condition does not hold. The reason is one CamelCase word, and the message is shown as it is. */
  markFalse(type: Type, reason: string, message: string): void;
  /** Says that the work is still under way. */
  markUnknown(type: Type, reason: string, message: string): void;
  /** Marks a condition with the result of `healthOf`, or as a condition of another object is. */
  mark(type: Type, from: Pick<Condition, 'status' | 'reason' | 'message'>): void;
  /** Removes an informational condition. Any other goes back to Unknown. */
  clear(type: Type): void;
  /** What this run has marked, or else what is stored, which may be from an earlier generation. */
  get(type: Type): Readonly<Condition> | undefined;
}

export interface ConditionSet {
  /** `Ready` or `Succeeded`. */
  readonly top: string;
  readonly dependents: readonly string[];
  readonly informational: readonly string[];
  readonly shape: NonNullable<StatusShape['conditions']>;
}

/** How the author's code ended, as far as the top condition cares. */
export type Ending = 'reconciled' | 'unfinished' | 'paused' | Failure;

export interface Failure {
  readonly permanent: boolean;
  readonly reason: string;
  readonly message: string;
}

interface Circumstances {
  /** The stored conditions describe another generation than the run's. */
  readonly outdated?: boolean;
  readonly finalizing?: boolean;
}

type Mark = Pick<Condition, 'status' | 'reason' | 'message'>;

/** The schema of `metav1` refuses a message of more than 32,768 characters, and the whole status with it. */
const MAX_MESSAGE_LENGTH = 8192;
const DEFAULT_REASONS = { True: 'AsExpected', False: 'Failed', Unknown: 'Pending' };
const DELETING: Mark = { status: 'Unknown', reason: 'Deleting', message: 'The object is being deleted.' };
const NOT_YET_RECONCILED: Mark = {
  status: 'Unknown',
  reason: 'Paused',
  message: 'This generation is not reconciled while the object is paused.',
};

export function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…` : text;
}

/** Collects one run's marks, and turns them into the list to store. */
export class ConditionMarks implements Conditions<string> {
  readonly #set: ConditionSet;
  readonly #before: ReadonlyMap<string, Readonly<Condition>>;
  readonly #circumstances: Circumstances;
  #marks = new Map<string, Mark | undefined>();

  constructor(set: ConditionSet, before: readonly Readonly<Condition>[], circumstances: Circumstances = {}) {
    this.#set = set;
    this.#circumstances = circumstances;
    this.#before = new Map(before.map((condition) => [condition.type, condition]));
  }

  /** The types that have been marked. */
  get types(): Iterable<string> {
    return this.#marks.keys();
  }

  markTrue(type: string, reason?: string, message?: string): void {
    this.#mark(type, { status: 'True', reason, message });
  }

  markFalse(type: string, reason: string, message: string): void {
    this.#mark(type, { status: 'False', reason, message });
  }

  markUnknown(type: string, reason: string, message: string): void {
    this.#mark(type, { status: 'Unknown', reason, message });
  }

  mark(type: string, { status, reason, message }: Mark): void {
    this.#mark(type, { status, reason, message });
  }

  clear(type: string): void {
    this.#mark(type, this.#set.informational.includes(type) ? undefined : { status: 'Unknown' });
  }

  get(type: string): Readonly<Condition> | undefined {
    if (type === this.#set.top) {
      const { status, reason, message } = this.#top('unfinished');
      return { type, status, reason, message };
    }
    if (!this.#marks.has(type)) return this.#before.get(type);
    const mark = this.#marks.get(type);
    return mark && { type, ...mark };
  }

  /** The same marks, made on other stored conditions. */
  rebase(before: readonly Readonly<Condition>[], outdated: boolean): ConditionMarks {
    const rebased = new ConditionMarks(this.#set, before, { ...this.#circumstances, outdated });
    rebased.#marks = this.#marks;
    return rebased;
  }

  /** Sorted by type. Conditions of other controllers stay as they are. */
  finish(ending: Ending, generation: number | undefined, now: string): Condition[] {
    const marks = new Map(this.#marks).set(this.#set.top, this.#top(ending));
    for (const type of this.#set.dependents) if (!this.#current(type)) marks.set(type, { status: 'Unknown' });
    const after = new Map(this.#before);
    for (const [type, mark] of marks) {
      if (mark) after.set(type, this.#toStore(type, mark, generation, now));
      else after.delete(type);
    }
    return [...after.values()].sort((a, b) => (a.type < b.type ? -1 : 1));
  }

  #mark(type: string, mark: Mark | undefined): void {
    const { top, dependents, informational } = this.#set;
    if (type !== top && !dependents.includes(type) && !informational.includes(type)) {
      throw new KeelsonError(`The condition "${type}" is not declared. Add it to the controller's "conditions".`);
    }
    this.#marks.set(type, mark);
  }

  /**
   * A condition as far as it holds for this generation. Deletion moves the generation too, but resets nothing: `finalize`
   * may need the conditions to know what there is to clean up.
   */
  #current(type: string): Mark | undefined {
    const { outdated, finalizing } = this.#circumstances;
    return this.#marks.get(type) ?? (outdated && !finalizing ? undefined : this.#before.get(type));
  }

  #top(ending: Ending): Mark {
    const { outdated, finalizing } = this.#circumstances;
    if (ending === 'paused') return (!outdated && this.#before.get(this.#set.top)) || NOT_YET_RECONCILED;
    const mark = typeof ending === 'object' ? this.#afterFailure(ending) : this.#summary(ending);
    const becomesTrue = mark.status === 'True' && (outdated || this.#before.get(this.#set.top)?.status !== 'True');
    return finalizing && becomesTrue ? DELETING : mark;
  }

  #afterFailure({ permanent, reason, message }: Failure): Mark {
    const { top, dependents } = this.#set;
    // What this run found says more than its error. What an earlier run found may no longer be so.
    const cause = [top, ...dependents].map((type) => this.#marks.get(type)).find((mark) => mark?.status === 'False');
    const failed = permanent || dependents.some((type) => this.#current(type)?.status === 'False');
    return cause ?? { status: failed ? 'False' : 'Unknown', reason, message };
  }

  #summary(ending: 'reconciled' | 'unfinished'): Mark {
    const { top, dependents } = this.#set;
    const own = this.#marks.get(top);
    const all = [...(own ? [own] : []), ...dependents.map((type) => this.#current(type))];
    const failed = all.find((mark) => mark?.status === 'False');
    if (failed) return failed;

    const explained = all.find((mark) => mark?.status !== 'True' && mark?.message);
    const awaited = dependents.filter((type) => this.#isAwaited(type)).join(', ');
    if (explained)
      return awaited ? { ...explained, message: `${explained.message} (waiting for ${awaited})` } : explained;
    if (awaited) return { status: 'Unknown', reason: 'Pending', message: `Waiting for ${awaited}.` };
    if (own || dependents.length > 0 || ending === 'reconciled') return own ?? { status: 'True' };
    return this.#current(top) ?? { status: 'Unknown' };
  }

  #isAwaited(type: string): boolean {
    const mark = this.#current(type);
    return mark?.status !== 'True' && !mark?.message;
  }

  #toStore(type: string, { status, reason, message }: Mark, generation: number | undefined, now: string): Condition {
    const before = this.#before.get(type);
    const lastTransitionTime = (before?.status === status && before.lastTransitionTime) || now;
    const text = withoutGenerationNote(shorten(message ?? '', MAX_MESSAGE_LENGTH));
    if (this.#set.shape === 'metav1') {
      const explained = { reason: reason || DEFAULT_REASONS[status], message: text };
      return { type, status, ...explained, lastTransitionTime, observedGeneration: generation };
    }
    const severity = this.#set.informational.includes(type) ? 'Info' : undefined;
    return { type, status, reason: reason || undefined, message: text || undefined, severity, lastTransitionTime };
  }
}
