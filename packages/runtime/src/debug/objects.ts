import { clock, cluster, informerPool, logger } from '@keelson/injection';
import { resourceName, type Frozen, type Informer, type Kind, type KubeObject, type ObjectKey } from '@keelson/kube';
import { journal } from '@keelson/reconciler';
import type { Subject } from './subject.js';
import { BoundWorkloads } from './workloads.js';

const LIVE_READ_MS = 3000;

type Cache = Pick<Informer<KubeObject>, 'kind' | 'get' | 'list' | 'covers'>;

export const isSameKind = (a: Kind, b: Kind): boolean => resourceName(a) === resourceName(b);

/** The controllers' own come first, since the others may be trimmed. */
function cachesOf({ container }: Subject): Cache[] {
  const own = container.get(journal).controllers.flatMap(({ cache }) => cache ?? []);
  return [...new Set([...own, ...container.get(informerPool).all])];
}

const workloadKinds = ({ plan }: Subject): Kind[] => plan.declared(BoundWorkloads).flatMap(({ kinds }) => kinds);

export function knownKinds(subject: Subject): Kind[] {
  return [...new Set([...cachesOf(subject).map(({ kind }) => kind), ...workloadKinds(subject)])];
}

async function readLive({ container }: Subject, kind: Kind, key: ObjectKey): Promise<KubeObject | undefined> {
  const impatience = new AbortController();
  const cancel = container.get(clock).after(LIVE_READ_MS, () => impatience.abort());
  try {
    return await container.get(cluster).client(kind, { signal: impatience.signal }).get(key);
  } catch (error) {
    container.get(logger).debug('Cannot read a workload to explain it; using the cache', { error });
    return undefined;
  } finally {
    cancel();
  }
}

/** The fullest copy of an object that the program has or may get. */
export async function findObject(
  subject: Subject,
  kind: Kind,
  key: ObjectKey,
): Promise<Frozen<KubeObject> | undefined> {
  const isWorkload = workloadKinds(subject).some((workload) => isSameKind(workload, kind));
  const live = isWorkload ? await readLive(subject, kind, key) : undefined;
  if (live) return live;
  const copies = cachesOf(subject)
    .filter((cache) => isSameKind(cache.kind, kind) && cache.covers(key.namespace))
    .flatMap((cache) => cache.get(key) ?? []);
  return copies.find((copy) => 'status' in copy) ?? copies[0];
}

/** Where else the caches have an object of this name. */
export function namespacesWith(subject: Subject, kind: Kind, name: string): string[] {
  const objects = cachesOf(subject).flatMap((cache) => (isSameKind(cache.kind, kind) ? cache.list() : []));
  return [...new Set(objects.flatMap(({ metadata }) => (metadata.name === name && metadata.namespace) || []))];
}
