import type { Frozen } from '@keelson/kube';
import type { Pod } from '@keelson/kube/kinds';
import type { ResourceRequest } from './call.js';
import { badRequest, notFound, NotModelledError } from './failures.js';
import type { ContainerRequest, Containers, MemoryReply } from './types.js';

function targetOf({ store, resource, namespace, name = '', query, user }: ResourceRequest): ContainerRequest {
  const pod = store.get(resource.id, { namespace, name }) as Frozen<Pod> | undefined;
  if (!pod) throw notFound(resource.kind, name);
  const { containers = [], initContainers = [] } = pod.spec ?? {};
  const container = query.get('container') ?? (containers.length === 1 ? containers[0]?.name : undefined);
  if (!container) throw badRequest(`a container name must be specified for pod ${name}`);
  if ([...containers, ...initContainers].some((one) => one.name === container)) return { pod, container, user };
  throw badRequest(`container ${container} is not valid for pod ${name}`);
}

export function logs(call: ResourceRequest, containers: Containers | undefined): MemoryReply {
  const target = targetOf(call);
  if (!containers?.logs) throw new NotModelledError('the logs of Pods', 'Give them with `containers: { logs }`.');
  const lines = containers.logs(target).match(/[^\n]*\n|[^\n]+/g) ?? [];
  const { tailLines = lines.length, limitBytes = Infinity } = Object.fromEntries(call.query);
  const tail = lines.slice(Math.max(0, lines.length - Number(tailLines))).join('');
  return { status: 200, body: Buffer.from(tail).subarray(0, Number(limitBytes)) };
}

/** Answers with what a real connection would have collected from its WebSocket. */
export function exec(call: ResourceRequest, containers: Containers | undefined): MemoryReply {
  const target = targetOf(call);
  if (!containers?.exec) throw new NotModelledError('commands in Pods', 'Answer them with `containers: { exec }`.');
  const result = containers.exec({ ...target, command: call.query.getAll('command'), stdin: call.request.body });
  const { stdout = '', stderr = '', exitCode = 0 } = result;
  const failed = { status: 'Failure', details: { causes: [{ reason: 'ExitCode', message: String(exitCode) }] } };
  return { status: 200, body: { stdout, stderr, status: exitCode === 0 ? { status: 'Success' } : failed } };
}
