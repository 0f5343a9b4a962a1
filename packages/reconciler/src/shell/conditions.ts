import { type Condition, KeelsonError, type StatusShape } from '@keelson/kube';

export type { Condition };

/** The conditions of the object being reconciled. One that a run does not mark stays as it was. */
export interface Conditions<Type extends string> {
  markTrue(type: Type, reason?: string, message?: string): void;
  markFalse(type: Type, reason: string, message: string): void;
  markUnknown(type: Type, reason: string, message: string): void;
  /** Removes an informational condition. Any other goes back to Unknown. */
  clear(type: Type): void;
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
export type Ending = 'reconciled' | 'unfinished' | { readonly permanent: boolean; readonly message: string };

type Mark = Pick<Condition, 'status' | 'reason' | 'message'>;

/** The schema of `metav1` refuses a message of more than 32,768 characters, and the whole status with it. */
const LONGEST_MESSAGE = 8192;
const DEFAULT_REASONS = { True: 'AsExpected', False: 'Failed', Unknown: 'Pending' };

export function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…` : text;
}

/** Collects one run's marks, and turns them into the list to store. */
export class ConditionMarks implements Conditions<string> {
  readonly #set: ConditionSet;
  readonly #before: ReadonlyMap<string, Readonly<Condition>>;
  readonly #marks = new Map<string, Mark | undefined>();

  constructor(set: ConditionSet, before: readonly Readonly<Condition>[]) {
    this.#set = set;
    this.#before = new Map(before.map((condition) => [condition.type, condition]));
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

  clear(type: string): void {
    this.#mark(type, this.#set.informational.includes(type) ? undefined : { status: 'Unknown' });
  }

  get(type: string): Readonly<Condition> | undefined {
    if (type === this.#set.top) return { type, ...this.#top('unfinished') };
    if (!this.#marks.has(type)) return this.#before.get(type);
    const mark = this.#marks.get(type);
    return mark && { type, ...mark };
  }

  /** Sorted by type. Conditions of other controllers stay as they are. */
  finish(ending: Ending, generation: number | undefined, now: string): Condition[] {
    const marks = new Map(this.#marks).set(this.#set.top, this.#top(ending));
    for (const type of this.#set.dependents) if (!this.get(type)) marks.set(type, { status: 'Unknown' });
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

  #top(ending: Ending): Mark {
    const { top, dependents } = this.#set;
    const own = this.#marks.get(top);
    const all = [own ?? { status: 'True' as const }, ...dependents.map((type) => this.get(type))];
    const pick = (found: Mark | undefined): Mark => ({
      status: found?.status ?? 'Unknown',
      reason: found?.reason,
      message: found?.message,
    });
    if (typeof ending === 'object') {
      // What this run found says more than its error. What an earlier run found may no longer be so.
      const cause = [top, ...dependents].map((type) => this.#marks.get(type)).find((mark) => mark?.status === 'False');
      const failed = ending.permanent || all.some((mark) => mark?.status === 'False');
      return cause ?? { status: failed ? 'False' : 'Unknown', reason: 'InternalError', message: ending.message };
    }
    const unwell = all.filter((mark) => mark?.status !== 'True');
    if (unwell.length > 0) {
      return pick(unwell.find((mark) => mark?.status === 'False') ?? unwell.find((mark) => mark?.message));
    }
    if (own || dependents.length > 0 || ending === 'reconciled') return own ?? { status: 'True' };
    return pick(this.#before.get(top));
  }

  #toStore(type: string, { status, reason, message }: Mark, generation: number | undefined, now: string): Condition {
    const before = this.#before.get(type);
    const lastTransitionTime = (before?.status === status && before.lastTransitionTime) || now;
    const text = shorten(message ?? '', LONGEST_MESSAGE);
    if (this.#set.shape === 'metav1') {
      const explained = { reason: reason || DEFAULT_REASONS[status], message: text };
      return { type, status, ...explained, lastTransitionTime, observedGeneration: generation };
    }
    const severity = this.#set.informational.includes(type) ? 'Info' : undefined;
    return { type, status, reason: reason || undefined, message: text || undefined, severity, lastTransitionTime };
  }
}
