import type { Frozen } from '@keelson/kube';
import { Job, Pod } from '@keelson/kube/kinds';
import {
  condition,
  create,
  digestOf,
  freeName,
  hasEnded,
  podFrom,
  podsOf,
  remove,
  report,
  type Action,
  type ClusterView,
} from './actions.js';

export function jobActions(job: Frozen<Job>, view: ClusterView): Action[] {
  const { metadata, spec, status } = job;
  const isOver = status?.conditions?.some(({ type }) => type === 'Complete' || type === 'Failed');
  if (!spec?.template || spec.suspend || isOver) return [];
  const { parallelism = 1, completions = parallelism, backoffLimit = 6 } = spec;
  const pods = podsOf(view, job);
  const running = pods.filter((pod) => !hasEnded(pod));
  // The counts never go down, even if someone deletes a Pod that has ended.
  const countIn = (phase: string, before = 0): number =>
    Math.max(before, pods.filter((pod) => pod.status?.phase === phase).length);
  const [succeeded, failed] = [countIn('Succeeded', status?.succeeded), countIn('Failed', status?.failed)];
  const counts = { startTime: status?.startTime ?? view.now, active: running.length, succeeded, failed };
  if (succeeded < completions && failed <= backoffLimit) {
    const name =
      running.length < Math.min(parallelism, completions - succeeded) &&
      freeName(view, job, `${metadata.name}-${digestOf(metadata.uid)}`);
    const labels = { 'batch.kubernetes.io/job-name': metadata.name, 'job-name': metadata.name };
    return [...report(Job, job, counts), ...(name ? [create(Pod, podFrom(job, spec.template, name, labels))] : [])];
  }
  if (running.length > 0) return running.map(remove);
  // Servers since 1.31 insist on the first condition of each pair.
  const isComplete = succeeded >= completions;
  const types = isComplete ? ['SuccessCriteriaMet', 'Complete'] : ['FailureTarget', 'Failed'];
  const conditions = types.map((type) =>
    condition(type, true, isComplete ? 'CompletionsReached' : 'BackoffLimitExceeded', view.now),
  );
  return report(Job, job, { ...counts, conditions, ...(isComplete && { completionTime: view.now }) });
}
