import { matchesSelector, timestamp, type Frozen } from '@keelson/kube';
import { PodDisruptionBudget, type Pod } from '@keelson/kube/kinds';
import type { ResourceRequest, Steps } from './call.js';
import type { Resource } from './catalog.js';
import { failure, notFound, parseBody } from './failures.js';
import { remove } from './remove.js';
import type { MemoryReply } from './types.js';

type Budget = Frozen<PodDisruptionBudget>;

export const isPodReady = ({ status }: Frozen<Pod>): boolean =>
  !!status?.conditions?.some((condition) => condition.type === 'Ready' && condition.status === 'True');

/** The budget that the eviction of a Pod would draw on, if any. */
function budgetOf({ store }: ResourceRequest, pod: Frozen<Pod>): Budget | undefined {
  const { namespace, labels, deletionTimestamp } = pod.metadata;
  if (deletionTimestamp || ['Pending', 'Succeeded', 'Failed'].includes(pod.status?.phase ?? '')) return undefined;
  const [budget, another] = ([...store.table('poddisruptionbudgets.policy').values()] as Budget[]).filter(
    ({ metadata, spec }) =>
      metadata.namespace === namespace && spec?.selector && matchesSelector(spec.selector, labels),
  );
  if (another)
    throw failure(500, '', 'The Pod has more than one PodDisruptionBudget, which eviction does not support.');
  if (!budget || isPodReady(pod)) return budget;
  const { currentHealthy = 0, desiredHealthy = 0 } = budget.status ?? {};
  const isWell = desiredHealthy > 0 && currentHealthy >= desiredHealthy;
  return isWell || budget.spec?.unhealthyPodEvictionPolicy === 'AlwaysAllow' ? undefined : budget;
}

function drawOn(call: ResourceRequest, budget: Budget): void {
  const { metadata, status } = budget;
  if (!status?.disruptionsAllowed || (status.observedGeneration ?? 0) < (metadata.generation ?? 0)) {
    const causes = [{ reason: 'DisruptionBudget', field: '', message: `The budget ${metadata.name} allows none now.` }];
    throw failure(429, 'TooManyRequests', 'Cannot evict the Pod, because of its disruption budget.', causes);
  }
  const disruptedPods = { ...status.disruptedPods, [call.name ?? '']: timestamp(call.clock) };
  const drawn: Budget = {
    ...budget,
    status: { ...status, disruptionsAllowed: status.disruptionsAllowed - 1, disruptedPods },
  };
  const resource = call.catalog.named(PodDisruptionBudget) as Resource;
  call.store.put(resource, drawn, { user: 'api-server', verb: 'update', subresource: 'status' });
}

/** Like the real server, it goes by the status of a PodDisruptionBudget, which a controller or the test has written. */
export function* evict(call: ResourceRequest): Steps<MemoryReply> {
  const { store, resource, namespace, name = '', request } = call;
  const pod = store.get(resource.id, { namespace, name }) as Frozen<Pod> | undefined;
  if (!pod) throw notFound(resource.kind, name);
  const budget = budgetOf(call, pod);
  if (budget) drawOn(call, budget);
  const { deleteOptions = {} } = parseBody(request.body) as { deleteOptions?: object };
  const body = JSON.stringify(deleteOptions);
  yield* remove({ ...call, subresource: undefined, request: { ...request, body }, admission: undefined });
  return { status: 201, body: { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Success', code: 201 } };
}
