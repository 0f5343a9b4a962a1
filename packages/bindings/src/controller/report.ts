import type { KindName } from '@keelson/kube';
import type { Events, ReconcileContext } from '@keelson/reconciler';
import type { BindingObject } from '../definition/types.js';
import type { TargetWorkload } from './find-workloads.js';
import type { WorkloadResult } from './workload-results.js';

export const informational = ['WebhookActive'] as const;
export type Context = ReconcileContext<'Ready' | 'SubjectsBound' | 'SecretsFound' | (typeof informational)[number]>;

/** Our code says `SubjectsBound`, and the binding shows its kind's name for that. */
export function renamed(context: ReconcileContext<string>, bound: string): Context {
  const { conditions, events, signal, log, saveStatus } = context;
  const own = (type: string): string => (type === 'SubjectsBound' ? bound : type);
  const marks: Context['conditions'] = {
    markTrue: (type, reason, message) => conditions.markTrue(own(type), reason, message),
    markFalse: (type, reason, message) => conditions.markFalse(own(type), reason, message),
    markUnknown: (type, reason, message) => conditions.markUnknown(own(type), reason, message),
    mark: (type, from) => conditions.mark(own(type), from),
    clear: (type) => conditions.clear(own(type)),
    get: (type) => conditions.get(own(type)),
  };
  return { conditions: marks, events, signal, log, saveStatus };
}

export interface SubjectCounts {
  matched: number;
  bound: number;
  unbound?: { name: string; reason: string; message: string }[];
}

/** A CRD may leave these fields out: conditions say all that matters, and nothing relies on the rest. */
export interface ReportingBinding extends BindingObject {
  status: { subjects?: SubjectCounts | undefined; subjectKinds?: readonly KindName[] };
}

export type WorkloadProblem = Extract<WorkloadResult, { message: string }>;

const MAX_NAMED = 10;

const nameOf = ({ workload }: TargetWorkload): string => `${workload.kind} ${workload.metadata.name}`;

function abridged(items: readonly string[], separator: string): string {
  const more = items.length > MAX_NAMED ? [`and ${items.length - MAX_NAMED} more.`] : [];
  return [...items.slice(0, MAX_NAMED), ...more].join(separator);
}

export function problemsIn(results: readonly WorkloadResult[]): WorkloadProblem[] {
  return results.filter((result) => 'message' in result);
}

export function describe(problems: readonly WorkloadProblem[]): string {
  return abridged(
    problems.map(({ target, message }) => `${nameOf(target)}: ${message}`),
    ' ',
  );
}

/** What has a binding through its owner is not counted: the ReplicaSets of a Deployment have its labels too. */
export function countsOf(results: readonly WorkloadResult[]): SubjectCounts {
  const matched = results.filter(
    (result) =>
      result.target.selected && result.state !== 'gone' && !('reason' in result && result.reason === 'Inherited'),
  );
  const unbound = problemsIn(matched)
    .slice(0, MAX_NAMED)
    .map(({ target, reason, message }) => ({ name: target.workload.metadata.name, reason, message }));
  const bound = matched.filter(({ state }) => state === 'bound').length;
  return { matched: matched.length, bound, ...(unbound.length > 0 && { unbound }) };
}

/** One Event for all that a run bound, and one for all that it unbound. */
export function recordEvents(events: Events, results: readonly WorkloadResult[]): void {
  for (const reason of ['Bound', 'Unbound']) {
    const names = results.filter(({ eventReason }) => eventReason === reason).map(({ target }) => nameOf(target));
    if (names.length > 0) events.normal(reason, `${reason} ${abridged(names, ', ')}`);
  }
}

/** Status leaves out what the API server said, so the log has it. */
export function logFailedWrites({ log }: Context, results: readonly WorkloadResult[]): void {
  for (const { target, error } of results.filter((result) => 'error' in result).slice(0, MAX_NAMED)) {
    log.warn('Cannot write a workload', { workload: nameOf(target), error });
  }
}
