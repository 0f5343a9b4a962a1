import { hostname } from 'node:os';
import { clock, informerPool, redactor, settings, type Container, type Plan } from '@keelson/injection';
import { isRecord, parseKey, type Frozen, type Kind, type KubeObject, type ObjectKey } from '@keelson/kube';
import { controllerRegistry, leadership } from '@keelson/reconciler';
import type { ControllerJournal } from '../journal/controller-journal.js';
import type { ConditionView, KeyOwner, ObjectRef, Staleness } from './model.js';

/** The running program that the routes describe. */
export interface InspectedProgram {
  readonly container: Container;
  readonly plan: Plan;
}

/** As other replicas see it in the Leases. */
export function replicaOf({ container, plan }: InspectedProgram): string {
  const elected = plan.find(leadership) && container.get(leadership).identity;
  return elected ?? container.get(settings).hostname ?? hostname();
}

/** Reads the Leases once, for any number of keys. */
export function ownersIn({ container }: InspectedProgram, controller: ControllerJournal): (key: string) => KeyOwner {
  const { buckets = [] } = container.get(controllerRegistry).states.find(({ name }) => name === controller.name) ?? {};
  return (key) => ({ self: controller.owns(key), replica: buckets.find(({ covers }) => covers(key))?.owner });
}

export function ownsAllKeys({ container }: InspectedProgram): boolean {
  return container.get(controllerRegistry).states.every(({ buckets }) => buckets.every(({ ours }) => ours));
}

/** Tells of the cache that has been stale for longest. */
export function stalenessOf({ container }: InspectedProgram): Staleness | undefined {
  const stale = container
    .get(informerPool)
    .all.flatMap(({ name, status }) => (status.phase === 'stale' ? { name, ...status } : []));
  const [first] = stale.toSorted((a, b) => a.since - b.since);
  if (!first) return undefined;
  const time = container.get(clock);
  const caches = stale.length === 1 ? `The cache of ${first.name} has` : `${stale.length} caches have`;
  return {
    since: time.now() - (time.monotonic() - first.since),
    cause: `${caches} no watch. ${redactor.redactError(first.error)}`,
  };
}

export function refTo({ apiVersion, kind }: Kind, { namespace, name }: ObjectKey): ObjectRef {
  return { apiVersion, kind, namespace, name };
}

export function refToKey({ cache }: ControllerJournal, key: string): ObjectRef | undefined {
  return cache && refTo(cache.kind, parseKey(key));
}

const textOf = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);

/** A CRD without a schema lets anything into `status`. */
export function conditionsOf(
  object: (Frozen<KubeObject> & { readonly status?: unknown }) | undefined,
): ConditionView[] {
  const conditions = isRecord(object?.status) && object.status['conditions'];
  if (!Array.isArray(conditions)) return [];
  return conditions.filter(isRecord).map(({ type, status, reason, message, lastTransitionTime }) => ({
    type: textOf(type) ?? '',
    status: textOf(status) ?? 'Unknown',
    reason: textOf(reason),
    message: textOf(message),
    lastTransitionTime: textOf(lastTransitionTime),
  }));
}

/** Whether an object's status is about an earlier generation, so that its conditions may no longer hold. */
export function isOutdated({ metadata, status }: Frozen<KubeObject> & { readonly status?: unknown }): boolean {
  const observed = isRecord(status) ? status['observedGeneration'] : undefined;
  return typeof observed === 'number' && observed < (metadata.generation ?? 0) && !metadata.deletionTimestamp;
}
