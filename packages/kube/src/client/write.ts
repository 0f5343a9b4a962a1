import { ApiError, ConnectionError, type ApiOperation } from '../api/errors.js';
import type { Kind } from '../api/kind.js';
import type { Frozen, KubeObject, ObjectKey, ObjectMeta } from '../api/object.js';

/** A JSON merge patch: `null` removes a field, and an array replaces the whole array. */
export type MergePatch<T> = T extends readonly unknown[]
  ? Frozen<T>
  : T extends object
    ? { readonly [K in keyof T]?: MergePatch<T[K]> | null }
    : T;

/** The operations of a JSON Patch (RFC 6902). */
export type JsonPatch = readonly (
  | { readonly op: 'add' | 'replace' | 'test'; readonly path: string; readonly value: unknown }
  | { readonly op: 'remove'; readonly path: string }
  | { readonly op: 'move' | 'copy'; readonly path: string; readonly from: string }
)[];

export interface WriteOptions {
  readonly dryRun?: boolean;
  /** By default, the cluster's. */
  readonly fieldManager?: string;
}

export interface JsonPatchOptions extends WriteOptions {
  /** The patch fails with a conflict unless the object still has this version. */
  readonly resourceVersion?: string | undefined;
}

export interface ApplyOptions extends WriteOptions {
  /** Take over fields that other managers own. */
  readonly force?: boolean;
}

export interface DeleteOptions {
  readonly dryRun?: boolean;
  readonly preconditions?: { readonly uid?: string | undefined; readonly resourceVersion?: string | undefined };
  readonly propagationPolicy?: 'Background' | 'Foreground' | 'Orphan';
  readonly gracePeriodSeconds?: number;
}

interface WriteRequest extends ApiOperation {
  readonly kind: Kind;
  readonly fieldManager: string;
  /** Reads an object's metadata from the server that the write went to. */
  readonly readMetadata: (key: ObjectKey) => Promise<ObjectMeta | undefined>;
}

/** What a write did, as far as the client can know. */
export type Write = WriteRequest &
  (
    | { readonly result: 'stored'; readonly object: KubeObject }
    | { readonly result: 'deleted'; readonly uid: string | undefined }
    | { readonly result: 'refused' | 'unknown' }
  );

export function describeWrite(write: WriteRequest, reply: Promise<KubeObject>): Promise<Write> {
  return reply.then(
    (object): Write => {
      // A delete is answered with the object or with a Status.
      const { metadata, details } = object as Partial<KubeObject> & { details?: { uid?: string } };
      if (write.verb === 'delete') return { ...write, result: 'deleted', uid: metadata?.uid ?? details?.uid };
      if (!metadata?.resourceVersion) return { ...write, result: 'unknown' };
      // The caller owns the reply and may change it.
      const copy = { ...object, metadata: { ...metadata, labels: { ...metadata.labels } } };
      return { ...write, name: metadata.name, result: 'stored', object: copy };
    },
    (error: unknown): Write => {
      const refused =
        error instanceof ApiError ? error.code < 500 : error instanceof ConnectionError && !error.maybeSent;
      return { ...write, result: refused ? 'refused' : 'unknown' };
    },
  );
}
