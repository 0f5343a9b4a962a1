import { PodClient } from '@keelson/kube';
import { Pod } from '@keelson/kube/kinds';
import { permissionsFor } from '../container/declarations.js';
import type { Token } from '../container/token.js';
import { clientToken, type ClientOptions } from './client-token.js';

/** The methods that each verb gives. */
interface Methods {
  evict: 'evict';
  logs: 'logs' | 'followLogs';
  exec: 'exec';
}

/** What a `podClient` may be allowed to do. */
export type PodVerb = keyof Methods;

/** A `PodClient` with only the methods of some verbs. */
export type PodClientWith<V extends PodVerb> = Pick<PodClient, Methods[V]>;

const RIGHTS: Readonly<Record<PodVerb, { subresource: string; verbs: string[] }>> = {
  evict: { subresource: 'eviction', verbs: ['create'] },
  logs: { subresource: 'log', verbs: ['get'] },
  // A WebSocket begins with a GET. Newer servers also ask for `create`.
  exec: { subresource: 'exec', verbs: ['create', 'get'] },
};

/** Evicts Pods, reads their logs and runs commands in them. The verbs decide both its methods and the program's RBAC rules. */
export function podClient<V extends PodVerb>(options: ClientOptions<V>): Token<PodClientWith<V>> {
  const declares = options.verbs.flatMap((verb) => {
    const { subresource, verbs } = RIGHTS[verb];
    return permissionsFor(Pod, verbs, { ...options, subresource });
  });
  return clientToken('podClient', [Pod], options, declares, (target, context) => new PodClient(target, context));
}
