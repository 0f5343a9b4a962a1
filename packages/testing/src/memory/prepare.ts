import { formatKey, jsonEqual, timestamp, type Random } from '@keelson/kube';
import type { ServerState } from './call.js';
import type { Resource } from './catalog.js';
import { mapFields } from './fields.js';
import { withClusterIp } from './defaults.js';
import { valueAt } from './immutable.js';
import { withMetadata } from './store.js';
import { partOf } from './strategy.js';
import type { Stored } from './types.js';

const SUFFIX_LETTERS = 'bcdfghjklmnpqrstvwxz2456789';
const MAX_PREFIX_LENGTH = 58;

/** The last part is the store's version, so that UIDs differ even if `random` repeats itself. */
export function newUid({ random, store, uid }: ServerState, object: Stored): string {
  if (uid) return uid(object);
  const hex = (digits: number, value = Math.floor(random() * 16 ** digits)): string =>
    value.toString(16).padStart(digits, '0');
  return `${hex(8)}-${hex(4)}-4${hex(3)}-8${hex(3)}-${hex(12, store.version)}`;
}

export function generateName(prefix: string, random: Random): string {
  const suffix = Array.from({ length: 5 }, () => SUFFIX_LETTERS[Math.floor(random() * SUFFIX_LETTERS.length)]);
  return prefix.slice(0, MAX_PREFIX_LENGTH) + suffix.join('');
}

/** Without the properties that are `undefined`, which the wire would not show. */
export function tidy(object: Stored): Stored {
  const metadata = mapFields(object.metadata, (value) => value);
  return mapFields(object, (value, key) => (key === 'metadata' ? metadata : value)) as unknown as Stored;
}

/** The parts that the server sets in a new object, whatever was sent. */
export function initialParts({ id, custom, hasStatus }: Resource): object {
  if (id === 'namespaces') return { spec: { finalizers: ['kubernetes'] }, status: { phase: 'Active' } };
  if (!hasStatus) return {};
  return { status: custom ? undefined : /^(pods|persistentvolume(claim)?s)$/.test(id) ? { phase: 'Pending' } : {} };
}

/** Undoes what a write may not change: the status, or through `/status` everything else. */
export function confine(
  resource: Resource,
  subresource: string | undefined,
  next: Stored,
  old: Stored | undefined,
): Stored {
  if (!old) return { ...next, ...initialParts(resource) };
  if (!resource.hasStatus) return next;
  if (!subresource) {
    return {
      ...next,
      status: partOf(old, 'status'),
      ...(resource.id === 'namespaces' && { spec: partOf(old, 'spec') }),
    } as Stored;
  }
  const { managedFields, resourceVersion } = next.metadata;
  if (resource.custom)
    return { ...withMetadata(old, { managedFields, resourceVersion }), status: partOf(next, 'status') } as Stored;
  // Built-in kinds let most metadata through.
  const kept = resource.id === 'deployments.apps' ? { labels: old.metadata.labels } : {};
  return { ...withMetadata(next, kept), spec: partOf(old, 'spec'), status: partOf(next, 'status') ?? {} } as Stored;
}

function addressed({ id }: Resource, object: Stored, old?: Stored): Stored {
  if (id !== 'services') return object;
  return withClusterIp({ ...object }, formatKey(object.metadata), valueAt(old, 'spec.clusterIP')) as unknown as Stored;
}

export function prepareCreate(state: ServerState, resource: Resource, object: Stored): Stored {
  const { name: given, generateName: prefix } = object.metadata;
  const name = given || (prefix && generateName(prefix, state.random));
  const metadata = {
    name,
    uid: newUid(state, withMetadata(object, { name })),
    resourceVersion: undefined,
    creationTimestamp: timestamp(state.clock),
    deletionTimestamp: undefined,
    deletionGracePeriodSeconds: undefined,
    ...(resource.generation && { generation: 1 }),
  };
  return tidy(addressed(resource, withMetadata(object, metadata)));
}

export function prepareUpdate(resource: Resource, subresource: string | undefined, next: Stored, old: Stored): Stored {
  const { generation: tracked } = resource;
  const { uid, resourceVersion, generation, creationTimestamp, deletionTimestamp, deletionGracePeriodSeconds } =
    old.metadata;
  const moved = !subresource && tracked && !jsonEqual(tracked(old), tracked(next));
  const metadata = {
    uid: next.metadata.uid ?? uid,
    resourceVersion,
    creationTimestamp,
    generation: moved ? (generation ?? 0) + 1 : generation,
    deletionTimestamp: deletionTimestamp ?? next.metadata.deletionTimestamp,
    deletionGracePeriodSeconds: next.metadata.deletionGracePeriodSeconds ?? deletionGracePeriodSeconds,
  };
  return tidy(addressed(resource, withMetadata(next, metadata), old));
}
