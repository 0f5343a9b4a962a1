import { isRecord, resourceName } from '@keelson/kube';
import type { ResourceRequest, ServerState, Steps } from './call.js';
import { exec, logs } from './containers.js';
import { isReview, unserved } from './discovery.js';
import { evict } from './eviction.js';
import { badRequest, noRoute, notAllowed, notFound, NotModelledError, parseBody } from './failures.js';
import { get, list } from './read.js';
import { remove } from './remove.js';
import type { Route } from './route.js';
import { scale } from './scale.js';
import type { Admission, MemoryReply, MemoryRequest, MemoryServerOptions } from './types.js';
import { write } from './write.js';

const PARAMETERS = new Set(
  (
    'allowWatchBookmarks continue dryRun fieldManager fieldSelector force labelSelector limit pretty propagationPolicy ' +
    'resourceVersion resourceVersionMatch sendInitialEvents timeout timeoutSeconds watch ' +
    'command container follow limitBytes previous sinceSeconds stderr stdin stdout tailLines timestamps'
  ).split(' '),
);

export function callOf(
  state: ServerState,
  route: Route,
  request: MemoryRequest,
  user: string,
  admission?: Admission,
): ResourceRequest {
  const { group, version, plural, namespace, query, verb } = route;
  const apiVersion = group ? `${group}/${version}` : version;
  const resource = state.catalog.at(apiVersion, plural);
  if (!resource) throw unserved(group, `${plural} of ${apiVersion}`);
  if (resource.kind.namespaced ? !namespace && verb !== 'list' && verb !== 'watch' : namespace) throw noRoute();
  for (const key of query.keys()) if (!PARAMETERS.has(key)) throw new NotModelledError(`the parameter ${key}`);
  return { ...state, ...route, request, resource, user, admission };
}

function answerReview(call: ResourceRequest, review: MemoryServerOptions['review']): MemoryReply {
  const {
    store,
    resource: { id, kind },
    namespace,
    name,
    subresource,
    user,
  } = call;
  const parent = name ? store.get(id, { namespace, name }) : undefined;
  if (name && !parent) throw notFound(kind, name);
  const body = parseBody(call.request.body);
  if (!isRecord(body)) throw badRequest('the body of the request is not an object');
  const status = review?.({ kind, subresource, parent, user, body });
  if (status) return { status: 201, body: { ...body, status } };
  throw new NotModelledError(
    `answers to ${resourceName(kind)}${subresource ? `/${subresource}` : ''}`,
    'Give one with `review`.',
  );
}

export function* dispatch(
  call: ResourceRequest,
  { review, containers }: Pick<MemoryServerOptions, 'review' | 'containers'>,
): Steps<MemoryReply> {
  const { resource, verb, name, subresource } = call;
  if (isReview(resource) || (resource.id === 'serviceaccounts' && subresource === 'token')) {
    if (verb !== 'create') throw notAllowed();
    return answerReview(call, review);
  }
  if (subresource === 'scale') return yield* scale(call);
  if (resource.id === 'pods' && subresource === 'eviction' && verb === 'create') return yield* evict(call);
  if (resource.id === 'pods' && subresource === 'log' && verb === 'get') return logs(call, containers);
  if (resource.id === 'pods' && subresource === 'exec' && verb === 'create') return exec(call, containers);
  if (subresource === 'status') {
    if (!resource.hasStatus) throw resource.custom ? notFound(resource.kind, name ?? '') : noRoute();
    if (verb === 'delete') throw notAllowed();
  } else if (subresource) throw new NotModelledError(`the subresource ${resource.id}/${subresource}`);
  switch (verb) {
    case 'get':
      return { status: 200, body: get(call) };
    case 'list':
      return { status: 200, body: list(call) };
    case 'delete':
      return yield* remove(call);
    case 'deletecollection':
      throw new NotModelledError('deleting a collection', 'List the objects, and delete each.');
    case 'watch':
      throw new NotModelledError('a watch as a single request', 'Open it with `watch`.');
    default:
      if ((verb === 'create') === !!name) throw notAllowed();
      return yield* write(call);
  }
}
