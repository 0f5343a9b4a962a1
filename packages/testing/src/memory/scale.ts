import { formatSelector, type LabelSelector } from '@keelson/kube';
import type { ResourceRequest, Steps } from './call.js';
import { cause, invalid, noRoute, notFound, NotModelledError, parseBody } from './failures.js';
import { valueAt } from './immutable.js';
import { mergePatch } from './patches.js';
import type { ScalePaths } from './strategy.js';
import type { MemoryReply, Stored } from './types.js';
import { write } from './write.js';

const MERGE_PATCH = 'application/merge-patch+json';

function scaleOf(object: Stored, paths: ScalePaths): object {
  const at = (path: string | undefined): unknown => path && valueAt(object, path.slice(1));
  const { name, namespace, uid, resourceVersion, creationTimestamp } = object.metadata;
  const selector = at(paths.labelSelectorPath);
  return {
    kind: 'Scale',
    apiVersion: 'autoscaling/v1',
    metadata: { name, namespace, uid, resourceVersion, creationTimestamp },
    spec: { replicas: at(paths.specReplicasPath) || undefined },
    status: {
      replicas: at(paths.statusReplicasPath) ?? 0,
      selector: typeof selector === 'object' ? formatSelector(selector as LabelSelector) : selector,
    },
  };
}

/** A read or a write of `scale`. A write is a patch of the object that webhooks on the object do not see. */
export function* scale(call: ResourceRequest): Steps<MemoryReply> {
  const { store, resource, namespace, name = '', verb, request } = call;
  const paths = resource.scale;
  if (!paths) throw resource.custom ? notFound(resource.kind, name) : noRoute();
  const object = store.get(resource.id, { namespace, name });
  if (!object) throw notFound(resource.kind, name);
  if (verb === 'get') return { status: 200, body: scaleOf(object, paths) };
  if (verb !== 'update' && request.contentType !== MERGE_PATCH) {
    throw new NotModelledError(`this write to ${resource.id}/scale`, 'Send an update or a merge patch.');
  }
  const sent = parseBody(request.body);
  const wanted = verb === 'update' ? sent : mergePatch(scaleOf(object, paths), sent);
  const replicas = valueAt(wanted, 'spec.replicas') ?? 0;
  if (Number(replicas) < 0) {
    throw invalid({ kind: 'Scale', group: 'autoscaling' }, name, [
      cause('Invalid', 'spec.replicas', 'must be 0 or more'),
    ]);
  }
  const steps = paths.specReplicasPath.slice(1).split('.');
  const change = steps.reduceRight((value: unknown, key) => ({ [key]: value }), replicas) as object;
  const body = JSON.stringify({
    ...change,
    metadata: { resourceVersion: valueAt(wanted, 'metadata.resourceVersion') },
  });
  const patch = { ...request, contentType: MERGE_PATCH, body };
  const reply = yield* write({ ...call, verb: 'patch', subresource: undefined, request: patch, admission: undefined });
  return { status: 200, body: scaleOf(reply.body as Stored, paths) };
}
