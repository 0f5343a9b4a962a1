import { isRecord } from '@keelson/kube';
import type { ResourceRequest } from './call.js';
import { inVersion } from './conversion.js';
import { badRequest, cause, expired, failure, invalid, notFound, NotModelledError, parseBody } from './failures.js';
import { selectionOf } from './selection.js';
import type { Stored } from './types.js';

export const LIST_OPTIONS = { kind: 'ListOptions', group: 'meta.k8s.io' };

export function wantsMetadata({ request: { accept } }: ResourceRequest): boolean {
  const [first = ''] = accept?.split(',') ?? [];
  if (/^application\/json;.*as=PartialObjectMetadata/.test(first)) return true;
  if (first === '' || first === 'application/json' || first === '*/*') return false;
  throw new NotModelledError(`replies as ${first}`);
}

/** Turns a stored object into what the request asked to see. */
export function viewOf(call: ResourceRequest): (object: Stored) => Stored {
  if (!wantsMetadata(call)) return (object) => inVersion(call, call.resource, object);
  return ({ metadata }) => ({ kind: 'PartialObjectMetadata', apiVersion: 'meta.k8s.io/v1', metadata });
}

/** The version that a read names, or 0 for none. */
export function versionOf({ query }: ResourceRequest): number {
  const text = query.get('resourceVersion') ?? '';
  if (!/^\d*$/.test(text)) throw badRequest(`invalid resource version: ${text}`);
  return Number(text);
}

export function assertReached({ store }: ResourceRequest, version: number): void {
  if (version <= store.version) return;
  const causes = [{ reason: 'ResourceVersionTooLarge', field: '', message: 'Too large resource version' }];
  throw failure(504, 'Timeout', `Timeout: Too large resource version: ${version}, current: ${store.version}`, causes);
}

export function get(call: ResourceRequest): Stored {
  const { store, resource, namespace, name = '' } = call;
  assertReached(call, versionOf(call));
  const object = store.get(resource.id, { namespace, name });
  if (!object) throw notFound(resource.kind, name);
  return viewOf(call)(object);
}

/** In the order of etcd's keys. */
export function sorted(table: ReadonlyMap<string, Stored>, keep: (object: Stored) => boolean): [string, Stored][] {
  return [...table].filter(([, object]) => keep(object)).sort(([a], [b]) => (a < b ? -1 : 1));
}

function startOf(call: ResourceRequest, limit: number): { at: number; after: string } {
  const [token, match, version] = [call.query.get('continue'), call.query.get('resourceVersionMatch'), versionOf(call)];
  if (match && !call.query.get('resourceVersion')) {
    throw invalid(LIST_OPTIONS, '', [cause('Forbidden', 'resourceVersionMatch', 'needs a resourceVersion')]);
  }
  if (!token) {
    assertReached(call, version);
    const exact = version > 0 && (match ? match === 'Exact' : limit > 0);
    return { at: exact ? version : call.store.version, after: '' };
  }
  if (version > 0) throw badRequest('specifying resource version is not allowed when using continue');
  const start = parseBody(Buffer.from(token, 'base64url').toString());
  if (!isRecord(start) || typeof start['at'] !== 'number' || typeof start['after'] !== 'string') {
    throw badRequest('invalid continue token');
  }
  return { at: start['at'], after: start['after'] };
}

export function list(call: ResourceRequest): object {
  const { store, resource, query } = call;
  // The watch cache answers for version 0, and knows no pages.
  const limit = query.get('resourceVersion') === '0' && !query.get('continue') ? 0 : Number(query.get('limit'));
  const selected = selectionOf(call);
  const { at, after } = startOf(call, limit);
  if (at < store.oldest)
    throw expired(`The ${after ? 'continue parameter' : 'resourceVersion'} of the list is too old.`);
  const rest = sorted(store.tableAt(resource.id, at), selected).filter(([key]) => key > after);
  const page = limit > 0 ? rest.slice(0, limit) : rest;
  const next = page.length < rest.length && JSON.stringify({ at, after: page.at(-1)?.[0] });
  const metadata = { resourceVersion: String(at), ...(next && { continue: Buffer.from(next).toString('base64url') }) };
  const view = viewOf(call);
  const items = page.map(([, object]) => view(object));
  if (wantsMetadata(call)) return { kind: 'PartialObjectMetadataList', apiVersion: 'meta.k8s.io/v1', metadata, items };
  const { kind, apiVersion } = resource.kind;
  const bare = resource.custom ? items : items.map(({ kind: _kind, apiVersion: _apiVersion, ...item }) => item);
  return { kind: `${kind}List`, apiVersion, metadata, items: bare };
}
