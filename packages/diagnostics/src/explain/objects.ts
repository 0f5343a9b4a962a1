import { cluster, informerPool, type SharedInformer } from '@keelson/injection';
import { formatKey, resourceName, type Frozen, type Kind, type KubeObject, type ObjectKey } from '@keelson/kube';
import { LRUCache } from 'lru-cache';
import { journal } from '../journal/journal.js';
import { BoundWorkloads } from './bound-workloads.js';
import { conditionsOf, isOutdated, refTo, type InspectedProgram } from './inspected-program.js';
import { tryLive, unselectedIn } from './live-reads.js';
import type { Explanation, ObjectState } from './model.js';

type Cache = SharedInformer<KubeObject>;

/** What an explanation says of the object itself. */
type ObjectFacts = Pick<Explanation, 'conditions' | 'bindings' | 'bindingsUnknown'> & { readonly object: ObjectState };

/** Of the workloads that were last asked about, for when the API server does not answer. */
const lastRead = new WeakMap<InspectedProgram, LRUCache<string, ObjectFacts>>();

export const isSameKind = (a: Kind, b: Kind): boolean => resourceName(a) === resourceName(b);

/** The controllers' own come first, since the others may be trimmed. */
function cachesOf({ container }: InspectedProgram): Cache[] {
  const own = container.get(journal).controllers.flatMap(({ cache }) => cache ?? []);
  return [...new Set([...own, ...container.get(informerPool).all])];
}

const workloadKinds = ({ plan }: InspectedProgram): Kind[] =>
  plan.declared(BoundWorkloads).flatMap(({ kinds }) => kinds);

export function knownKinds(program: InspectedProgram): Kind[] {
  return [...new Set([...cachesOf(program).map(({ kind }) => kind), ...workloadKinds(program)])];
}

function bindingsOn(program: InspectedProgram, workload: Frozen<KubeObject>): Explanation['bindings'] {
  const known = knownKinds(program);
  const additions = program.plan.declared(BoundWorkloads).flatMap(({ additionsTo }) => additionsTo(workload));
  return additions.map(({ binding: { group, kind, name }, added }) => {
    // A record names no version, and may name a kind that another program serves.
    const apiVersion = known.find((one) => one.group === group && one.kind === kind)?.apiVersion ?? `${group}/`;
    return { binding: { apiVersion, kind, namespace: workload.metadata.namespace, name }, added };
  });
}

/** Each copy may be trimmed in another way, so each fact comes from the first that has it. */
function factsOf(program: InspectedProgram, kind: Kind, key: ObjectKey, copies: Frozen<KubeObject>[]): ObjectFacts {
  const fullest = copies.find((copy) => 'status' in copy) ?? copies[0];
  const { deletionTimestamp, finalizers } = fullest?.metadata ?? {};
  const deletion = { deleting: !!deletionTimestamp, finalizers: deletionTimestamp ? finalizers : undefined };
  return {
    object: { ...refTo(kind, key), found: !!fullest, ...deletion, outdated: !!fullest && isOutdated(fullest) },
    conditions: conditionsOf(fullest),
    bindings: copies.map((copy) => bindingsOn(program, copy)).find((found) => found.length > 0) ?? [],
  };
}

/** No cache has a workload whole, so it is read from the API server. */
async function workloadFacts(
  program: InspectedProgram,
  kind: Kind,
  key: ObjectKey,
  cached: ObjectFacts,
): Promise<ObjectFacts> {
  const known = lastRead.get(program) ?? new LRUCache<string, ObjectFacts>({ max: 100 });
  lastRead.set(program, known);
  const id = `${resourceName(kind)} ${formatKey(key)}`;
  const live = await tryLive(program, (signal) => program.container.get(cluster).client(kind, { signal }).get(key));
  if (!live) return known.get(id) ?? { ...cached, bindingsUnknown: cached.bindings.length === 0 };
  const facts = factsOf(program, kind, key, live.answer ? [live.answer] : []);
  known.set(id, facts);
  return facts;
}

/** What the program has, or may get, of an object. */
export async function describeObject(program: InspectedProgram, kind: Kind, key: ObjectKey): Promise<ObjectFacts> {
  const caches = cachesOf(program).filter((cache) => isSameKind(cache.kind, kind) && cache.covers(key.namespace));
  const cached = factsOf(
    program,
    kind,
    key,
    caches.flatMap((cache) => cache.get(key) ?? []),
  );
  if (workloadKinds(program).some((workload) => isSameKind(workload, kind))) {
    return await workloadFacts(program, kind, key, cached);
  }
  const selective = caches.find(({ selector }) => selector);
  if (cached.object.found || !selective) return cached;
  return { ...cached, object: { ...cached.object, unselected: await unselectedIn(program, selective, key) } };
}

/** Where else the caches have an object of this name. */
export function namespacesWith(program: InspectedProgram, kind: Kind, name: string): string[] {
  const objects = cachesOf(program).flatMap((cache) => (isSameKind(cache.kind, kind) ? [...cache.values()] : []));
  return [
    ...new Set(objects.flatMap(({ metadata }) => (metadata.name === name && metadata.namespace) || [])),
  ].toSorted();
}

/** How many objects the caches hold. One that several hold counts once. */
export function countObjects(program: InspectedProgram): number {
  const byResource = new Map<string, Cache[]>();
  for (const cache of cachesOf(program)) {
    const same = byResource.get(resourceName(cache.kind)) ?? [];
    if (cache.size > 0) same.push(cache);
    byResource.set(resourceName(cache.kind), same);
  }
  const distinct = (caches: Cache[]): number =>
    new Set(caches.flatMap((cache) => Array.from(cache.values(), ({ metadata }) => metadata.uid))).size;
  return [...byResource.values()].reduce(
    (sum, caches) => sum + (caches.length > 1 ? distinct(caches) : (caches[0]?.size ?? 0)),
    0,
  );
}
