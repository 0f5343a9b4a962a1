import type { RunMarks } from '@keelson/injection';
import type { Condition, Frozen } from '@keelson/kube';
import { describeObject } from '../diff.js';
import type { Commit, Stored } from '../memory/index.js';

type WithStatus = Stored & Frozen<{ status?: { observedGeneration?: number; conditions?: Condition[] } }>;

/** The condition that sums an object up, if it has one. */
export function topConditionOf({ status }: WithStatus): Frozen<Condition> | undefined {
  const conditions: readonly Frozen<Condition>[] = Array.isArray(status?.conditions) ? status.conditions : [];
  return conditions.find(({ type }) => type === 'Ready') ?? conditions.find(({ type }) => type === 'Succeeded');
}

/** The generation for which an object claims to be Ready. */
function readyGeneration(object: WithStatus | undefined): number | undefined {
  const top = object && topConditionOf(object);
  return top?.status === 'True' ? (top.observedGeneration ?? object?.status?.observedGeneration) : undefined;
}

/** Knows which generations the runs of all processes have seen, and which conditions they have marked. */
export class ReadyMarks {
  readonly #byUid = new Map<string | undefined, RunMarks[]>();

  add(marks: RunMarks): void {
    this.#byUid.set(marks.uid, [...(this.#byUid.get(marks.uid) ?? []), marks]);
  }

  /** What is wrong with a write that makes an object Ready for a generation. Without a subresource, it moves that itself. */
  problem({ before, after, subresource }: Commit): string | undefined {
    const generation = readyGeneration(after);
    const runs = this.#byUid.get(after?.metadata.uid);
    if (!after || !runs || !subresource || after.metadata.deletionTimestamp) return undefined;
    if (generation === undefined || generation === readyGeneration(before)) return undefined;
    const type = topConditionOf(after)?.type;
    const owners = runs.filter(({ conditions }) => conditions?.top === type);
    const current = (owners.length > 0 ? owners : runs).filter((run) => run.generation === generation);
    const marked = new Set(current.flatMap((run) => [...run.marked()]));
    const unmarked = owners[0]?.conditions?.dependents.filter((one) => !marked.has(one)) ?? [];
    if (current.length > 0 && unmarked.length === 0) return undefined;
    const missing = current.length === 0 ? 'has reconciled it' : `has marked ${unmarked.join(', ')}`;
    return `${describeObject(after)} is ${type} for generation ${generation}, though no run of that generation ${missing}.`;
  }
}
