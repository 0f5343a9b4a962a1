import { resourceName } from '@keelson/kube';
import { assertNamespaceOpen, mutating, validating } from './admit.js';
import type { ResourceRequest, ServerState, Steps } from './call.js';
import type { Resource } from './catalog.js';
import { inStorageVersion, inVersion } from './conversion.js';
import { cause, conflict, failure, invalid, notFound } from './failures.js';
import { isSame } from './managers.js';
import { confine, prepareCreate, prepareUpdate } from './prepare.js';
import { APPLY_PATCH, propose } from './proposal.js';
import { viewOf } from './read.js';
import { isReleased } from './remove.js';
import { withMetadata, type Author } from './store.js';
import type { MemoryReply, Stored } from './types.js';
import { validate } from './validate.js';

const MODIFIED = 'the object has been modified; please apply your changes to the latest version and try again';

/** The real server compares bytes to tell whether a write changes anything, and blanks make those differ. */
const withBlanks = new WeakSet<Stored>();

function noteBlanks(stored: Stored, hasBlanks: boolean): Stored {
  if (hasBlanks) withBlanks.add(stored);
  return stored;
}

function* create(call: ResourceRequest, author: Author): Steps<Stored | undefined> {
  const { store, resource, verb } = call;
  const dryRun = call.query.has('dryRun');
  const { object: proposed, hasBlanks } = propose(call, undefined);
  assertNamespaceOpen(call, proposed.metadata.name ?? proposed.metadata.generateName);
  const mutated = (yield* mutating(call, { object: proposed, old: undefined, dryRun })) ?? proposed;
  const object = prepareCreate(call, resource, confine(resource, undefined, mutated, undefined));
  validate(resource, object);
  yield* validating(call, { object, old: undefined, dryRun });
  if (verb === 'create' && mutated.metadata.resourceVersion && !dryRun) {
    throw failure(500, '', 'resourceVersion should not be set on objects to be created');
  }
  const taken = store.get(resource.id, object.metadata);
  if (!taken && dryRun) return withMetadata(object, { resourceVersion: mutated.metadata.resourceVersion });
  if (!taken) return noteBlanks(store.put(resource, inStorageVersion(call, resource, object), author), hasBlanks);
  if (verb !== 'create') return undefined;
  const prefix = taken.metadata.deletionTimestamp ? 'object is being deleted: ' : '';
  throw failure(
    409,
    'AlreadyExists',
    `${prefix}${resourceName(resource.kind)} "${object.metadata.name}" already exists`,
  );
}

/** Stores a changed object, or removes it if its last finalizer has gone. */
export function replace({ store }: ServerState, resource: Resource, old: Stored, next: Stored, author: Author): Stored {
  if (!isReleased(resource, next)) return store.put(resource, next, author);
  store.remove(resource, old, author);
  return next;
}

function* update(call: ResourceRequest, stored: Stored, author: Author): Steps<Stored | undefined> {
  const { store, resource, subresource, verb } = call;
  const dryRun = call.query.has('dryRun');
  const old = inVersion(call, resource, stored);
  const { name, uid, resourceVersion } = old.metadata;
  const { object: proposed, hasBlanks } = propose(call, old);
  if (verb === 'update' && (proposed.metadata.uid ?? uid) !== uid) {
    throw conflict(
      resource.kind,
      name,
      `Precondition failed: UID in precondition: ${proposed.metadata.uid}, UID in object meta: ${uid}`,
    );
  }
  const mutated = (yield* mutating(call, { object: proposed, old, dryRun })) ?? proposed;
  const named = mutated.metadata.resourceVersion;
  if (!named && resource.needsVersion) {
    throw invalid(resource.kind, name, [
      cause('Invalid', 'metadata.resourceVersion', 'must be specified for an update'),
    ]);
  }
  if (named && named !== resourceVersion) throw conflict(resource.kind, name, MODIFIED);
  const object = prepareUpdate(resource, subresource, confine(resource, subresource, mutated, old), old);
  validate(resource, object, old);
  yield* validating(call, { object, old, dryRun });
  if (store.get(resource.id, old.metadata) !== stored) return undefined;
  if (!hasBlanks && !withBlanks.has(stored) && isSame(old, object)) return old;
  return dryRun
    ? object
    : noteBlanks(replace(call, resource, stored, inStorageVersion(call, resource, object), author), hasBlanks);
}

/** A create, update or patch. It begins again whenever another write overtakes it during admission. */
export function* write(call: ResourceRequest): Steps<MemoryReply> {
  const { store, resource, namespace, name, subresource, user } = call;
  const isApply = call.verb === 'patch' && call.request.contentType === APPLY_PATCH;
  const verb = isApply ? 'apply' : (call.verb as Author['verb']);
  const mayCreate = !subresource && (isApply || (verb === 'update' && resource.createsOnUpdate));
  const view = viewOf(call);
  for (;;) {
    const old = name ? store.get(resource.id, { namespace, name }) : undefined;
    if (name && !old && !mayCreate) throw notFound(resource.kind, name);
    const author = { user, verb, subresource };
    const result = yield* old ? update(call, old, author) : create(call, author);
    if (result) return { status: old ? 200 : 201, body: view(result) };
  }
}
