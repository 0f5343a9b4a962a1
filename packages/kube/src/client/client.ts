import { ApiError, isGone, isInvalid, isNotFound, KeelsonError, type ApiOperation } from '../api/errors.js';
import { copyDigits } from '../json/integers.js';
import { stringifyJson } from '../json/text.js';
import { jsonEqual, thaw } from '../json/values.js';
import { resourceName, type Kind } from '../api/kind.js';
import type { KnownObjects, WorkInputs } from './known-objects.js';
import { listInPages } from './list.js';
import { formatKey, type Draft, type KubeObject, type ObjectKey, type ObjectMeta } from '../api/object.js';
import { resourcePath, type Query, type Scope } from '../api/paths.js';
import { reportIfSecret } from '../api/seen-secrets.js';
import { parseReply, type Requester, type RequestInterceptor } from './requester.js';
import { retryOnConflict } from './retry-on-conflict.js';
import { scaleOf, type Scale } from './scale.js';
import type { ApiRequest } from './transport.js';
import { LAST_APPLIED, TRIMMED, type TrimmedMeta } from '../api/trimmed.js';
import {
  describeWrite,
  type ApplyOptions,
  type DeleteOptions,
  type JsonPatch,
  type JsonPatchOptions,
  type MergePatch,
  type Write,
  type WriteOptions,
} from './write.js';

/** Ties a client to a piece of work, such as a reconcile, which can then cancel its requests and refuse its writes. */
export interface ClientContext {
  readonly signal?: AbortSignal | undefined;
  /** @internal Wraps each request. */
  readonly interceptor?: RequestInterceptor | undefined;
  /** Runs when a write is asked for, and again just before it goes on the wire. It throws to stop the write. */
  readonly beforeWrite?: (() => void) | undefined;
  /** @internal Called when a read ends, with the objects that it found. */
  readonly onRead?: ((kind: Kind, asked: ObjectKey | Scope, found: readonly KubeObject[]) => void) | undefined;
  /** @internal Called when a write starts, with a promise of its outcome that never rejects. */
  readonly onWrite?: ((write: Promise<Write>) => void) | undefined;
  /** @internal The objects from which the work may have copied integers above 2^53. */
  readonly inputs?: WorkInputs | undefined;
}

/** What the clients of one cluster share. */
export interface SharedClientState {
  readonly requester: Requester;
  readonly fieldManager: string;
  readonly known: KnownObjects;
}

const MAX_LISTS = 3;
/** The pages are small because one object's annotations can take 256 KiB. */
const METADATA_LIST = { metadataOnly: true, ignoreManagedFields: true, pageSize: 50 };
const JSON_TYPE = 'application/json';
const MERGE_PATCH = 'application/merge-patch+json';
const APPLY_PATCH = 'application/apply-patch+yaml';

/** The server reads an apply as YAML, which refuses or changes these characters unless they are escaped. */
const UNSAFE_IN_YAML = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;
const escapeCharacter = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Live reads and writes of one kind. What it returns belongs to the caller. */
export class Client<T extends KubeObject> {
  readonly kind: Kind<T>;
  readonly #shared: SharedClientState;
  readonly #context: ClientContext;

  /** @internal */
  constructor(shared: SharedClientState, kind: Kind<T>, context: ClientContext) {
    this.kind = kind;
    this.#shared = shared;
    this.#context = context;
  }

  /** The object, or `undefined` if there is none. */
  async get(key: ObjectKey): Promise<T | undefined> {
    const operation = this.#operation('get', key);
    const path = resourcePath(this.kind, operation, {});
    let found: T | undefined;
    try {
      return (found = this.#parse(await this.#send({ method: 'GET', path }, operation), operation));
    } catch (error) {
      if (isNotFound(error)) return undefined;
      throw error;
    } finally {
      reportIfSecret(this.kind, found);
      this.#context.onRead?.(this.kind, key, found ? [found] : []);
    }
  }

  /** One consistent list. If its continue token expires, it starts again from the first page. */
  async list(scope: Scope = {}): Promise<T[]> {
    const { apiVersion, kind } = this.kind;
    const { namespace, selector, fields } = scope;
    const { requester, known } = this.#shared;
    const { signal, interceptor } = this.#context;
    for (let tries = 1; ; tries++) {
      const items: T[] = [];
      try {
        await listInPages(requester, this.kind, { namespace, selector, fields, signal, interceptor }, (item) => {
          items.push(known.addReply(this.kind, copyDigits(item as T, { apiVersion, kind, ...(item as object) } as T)));
        });
        return items;
      } catch (error) {
        if (tries === MAX_LISTS || !isGone(error)) throw error;
      } finally {
        for (const item of items) reportIfSecret(this.kind, item);
        this.#context.onRead?.(this.kind, scope, items);
      }
    }
  }

  /**
   * Lists metadata in small pages, and keeps only what `transform` makes of each object, so that large objects cannot
   * fill the memory.
   * @internal
   */
  async listMetadata<R>(scope: Scope, transform: (object: KubeObject) => R): Promise<R[]> {
    const { apiVersion, kind } = this.kind;
    const { signal, interceptor } = this.#context;
    const options = { ...scope, ...METADATA_LIST, signal, interceptor };
    const results: R[] = [];
    await listInPages(this.#shared.requester, this.kind, options, (item) => {
      results.push(transform({ apiVersion, kind, metadata: (item as KubeObject).metadata }));
    });
    return results;
  }

  /** Creates an object, and returns it as stored. Fails if the name is taken. */
  async create(object: Draft<T>, options?: WriteOptions): Promise<T> {
    const operation = this.#operation('create', object.metadata);
    return await this.#write('POST', operation, JSON_TYPE, this.#objectBody(object), this.#query(options));
  }

  /** Posts to a subresource that answers without storing anything, such as a ServiceAccount's `token`. */
  async createSubresource<Body extends object>(key: ObjectKey, subresource: string, body: Body): Promise<Body> {
    const operation = this.#operation('create', key, subresource);
    const beforeSend = this.#checkWrite();
    const path = resourcePath(this.kind, operation, {});
    const text = this.#encode(operation, body, JSON_TYPE);
    const reply = await this.#send({ method: 'POST', path, contentType: JSON_TYPE, body: text, beforeSend }, operation);
    return parseReply(reply.toString(), operation) as Body;
  }

  /** Replaces the object. With a `resourceVersion`, it fails with a conflict if the object has changed since. */
  async update(object: Draft<T>, options?: WriteOptions): Promise<T> {
    const operation = this.#operation('update', object.metadata);
    const body = this.#objectBody(object);
    if ((object.metadata as TrimmedMeta)[TRIMMED] === 'last-applied') {
      // The cache dropped kubectl's last-applied annotation from this Secret. Put it back, or the update would erase it.
      const record = (await this.get(body.metadata))?.metadata.annotations?.[LAST_APPLIED];
      if (record) body.metadata.annotations = { ...body.metadata.annotations, [LAST_APPLIED]: record };
    }
    return await this.#write('PUT', operation, JSON_TYPE, body, this.#query(options));
  }

  /** Replaces the status. A `resourceVersion` makes the write conditional. */
  async updateStatus(object: Draft<T>, options?: WriteOptions): Promise<T> {
    const operation = this.#operation('update', object.metadata, this.#statusSubresource);
    return await this.#write('PUT', operation, JSON_TYPE, this.#objectBody(object), this.#query(options));
  }

  /**
   * Reads the object, lets `edit` change it, and updates it. After a conflict it does all that again, up to five times.
   * It writes nothing if `edit` changes nothing, and returns `undefined` if there is no such object.
   */
  modify(key: ObjectKey, edit: (object: T) => void, options?: WriteOptions): Promise<T | undefined> {
    return retryOnConflict(async () => {
      const object = await this.get(key);
      if (!object) return undefined;
      const before = thaw<KubeObject>(object);
      edit(object);
      return jsonEqual(before, object) ? object : await this.update(object as unknown as Draft<T>, options);
    });
  }

  /** Reads the `scale` subresource, which workloads and some custom kinds have. Rejects if there is no such object. */
  async getScale(key: ObjectKey): Promise<Scale> {
    const operation = this.#operation('get', key, 'scale');
    const reply = await this.#send({ method: 'GET', path: resourcePath(this.kind, operation, {}) }, operation);
    return scaleOf(parseReply(reply.toString(), operation));
  }

  /** Sets the number of replicas through the `scale` subresource. */
  async setScale(key: ObjectKey, replicas: number, options?: JsonPatchOptions): Promise<Scale> {
    const patch = { metadata: { resourceVersion: options?.resourceVersion }, spec: { replicas } };
    const operation = this.#operation('patch', key, 'scale');
    return scaleOf(await this.#write('PATCH', operation, MERGE_PATCH, patch, this.#query(options)));
  }

  /** Sends a JSON merge patch. A `metadata.resourceVersion` in it is a precondition. */
  async patch(key: ObjectKey, patch: MergePatch<T>, options?: WriteOptions): Promise<T> {
    const operation = this.#operation('patch', key);
    return await this.#write('PATCH', operation, MERGE_PATCH, this.#patchBody(patch), this.#query(options));
  }

  /** Sends a JSON merge patch to the `status` subresource. */
  async patchStatus(key: ObjectKey, patch: MergePatch<T>, options?: WriteOptions): Promise<T> {
    const operation = this.#operation('patch', key, this.#statusSubresource);
    return await this.#write('PATCH', operation, MERGE_PATCH, this.#patchBody(patch), this.#query(options));
  }

  /** Sends a JSON Patch. With the option `resourceVersion`, it is conditional. */
  async jsonPatch(key: ObjectKey, patch: JsonPatch, options?: JsonPatchOptions): Promise<T> {
    const version = options?.resourceVersion;
    // A "replace" with an old version fails with 409 Conflict, whereas a "test" would fail with 422 Invalid.
    const body = version ? [{ op: 'replace', path: '/metadata/resourceVersion', value: version }, ...patch] : patch;
    const operation = this.#operation('patch', key);
    try {
      return await this.#write('PATCH', operation, 'application/json-patch+json', body, this.#query(options));
    } catch (error) {
      if (!version || !isInvalid(error)) throw error;
      // The server applies a patch before it compares versions, so it answers 422 if a path has been removed meanwhile.
      const live = await this.get(key).catch(() => Promise.reject(error));
      if (live?.metadata.resourceVersion === version) throw error;
      throw new ApiError(`${this.kind.kind} ${key.name} changed while it was patched.`, {
        code: 409,
        reason: 'Conflict',
      });
    }
  }

  /** Server-side apply: creates the object or sets the given fields, and removes those that an earlier apply set. */
  async apply(object: Draft<T>, options?: ApplyOptions): Promise<T> {
    const operation = this.#operation('patch', object.metadata);
    const query = { ...this.#query(options), force: options?.force };
    return await this.#write('PATCH', operation, APPLY_PATCH, this.#objectBody(object), query);
  }

  /** Returns false if there was no such object. One with finalizers stays until they are gone. */
  async delete(key: ObjectKey, { dryRun, ...options }: DeleteOptions = {}): Promise<boolean> {
    const body = { propagationPolicy: 'Background', ...options, dryRun: dryRun ? ['All'] : undefined };
    try {
      await this.#write('DELETE', this.#operation('delete', key), JSON_TYPE, body, { dryRun: dryRun && 'All' });
      return true;
    } catch (error) {
      if (isNotFound(error)) return false;
      throw error;
    }
  }

  get #statusSubresource(): string | undefined {
    return this.kind.status?.subresource === false ? undefined : 'status';
  }

  #operation(verb: string, { namespace, name }: Partial<ObjectKey>, subresource?: string): ApiOperation {
    const { kind } = this;
    const missing = kind.namespaced && !namespace ? 'namespace' : !name && verb !== 'create' ? 'name' : undefined;
    if (missing)
      throw new KeelsonError(`Cannot ${verb} ${resourceName(kind)}${name ? ` "${name}"` : ''} without a ${missing}.`);
    return { verb, kind, subresource, name, namespace: kind.namespaced ? namespace : undefined };
  }

  #query(options: WriteOptions | undefined): Query {
    return { fieldManager: options?.fieldManager ?? this.#shared.fieldManager, dryRun: options?.dryRun && 'All' };
  }

  /** Refuses a trimmed cache object as a patch, unless it has only metadata: its arrays would replace the full ones. */
  #patchBody(patch: MergePatch<T>): unknown {
    const { metadata } = patch as { metadata?: TrimmedMeta };
    if (!metadata?.[TRIMMED]) return patch;
    const hasContent = Object.keys(patch as object).some((key) => !['apiVersion', 'kind', 'metadata'].includes(key));
    if (hasContent) return this.#objectBody(patch as unknown as Draft<T>);
    return { metadata: { ...metadata, [TRIMMED]: undefined } };
  }

  /** Adds `apiVersion` and `kind`, and refuses an object of which the cache kept only a part. */
  #objectBody(object: Draft<T>): KubeObject {
    const { [TRIMMED]: trimmed, ...metadata } = object.metadata as TrimmedMeta;
    const { apiVersion, kind } = this.kind;
    if (trimmed === 'content') {
      throw new KeelsonError(
        `${kind} ${formatKey(metadata)} comes from a cache that keeps only part of it, so sending it whole would ` +
          `erase the rest. Patch only what changes, or get the object from the client first.`,
      );
    }
    return copyDigits(object, { ...object, apiVersion, kind, metadata });
  }

  #parse(reply: Buffer, operation: ApiOperation): T {
    return this.#shared.known.addReply(this.kind, parseReply(reply.toString(), operation) as T);
  }

  #encode({ verb, namespace, name }: ApiOperation, body: unknown, contentType: string): string {
    const isApply = contentType === APPLY_PATCH;
    const text = stringifyJson(body, () => {
      const resourceVersion = (body as Partial<KubeObject>).metadata?.resourceVersion;
      const target = {
        kind: this.kind,
        namespace,
        name: verb === 'create' ? undefined : name,
        resourceVersion,
        isApply,
      };
      return this.#shared.known.sourcesOf(target, this.#context.inputs);
    });
    return isApply ? text.replace(UNSAFE_IN_YAML, escapeCharacter) : text;
  }

  #send(request: ApiRequest, operation: ApiOperation): Promise<Buffer> {
    const { signal, interceptor } = this.#context;
    return this.#shared.requester.send({ ...request, signal }, operation, interceptor);
  }

  /** Runs `beforeWrite`, and returns it for the transport to run again just before it sends. */
  #checkWrite(): (() => void) | undefined {
    const check = this.#context.beforeWrite?.bind(this.#context);
    check?.();
    return check;
  }

  #write(
    method: ApiRequest['method'],
    operation: ApiOperation,
    contentType: string,
    body: unknown,
    query: Query,
  ): Promise<T> {
    const beforeSend = this.#checkWrite();
    if (method !== 'DELETE') reportIfSecret(this.kind, body);
    const path = resourcePath(this.kind, method === 'POST' ? { ...operation, name: undefined } : operation, query);
    const text = this.#encode(operation, body, contentType);
    const reply = this.#send({ method, path, contentType, body: text, beforeSend }, operation).then((answer) => {
      const stored = query['dryRun'] ? (parseReply(answer.toString(), operation) as T) : this.#parse(answer, operation);
      if (method !== 'DELETE') reportIfSecret(this.kind, stored);
      return stored;
    });
    if (!query['dryRun'] && this.#context.onWrite) {
      const fieldManager = String(query['fieldManager'] ?? this.#shared.fieldManager);
      const readMetadata = readMetadataLive.bind(undefined, this.#shared.requester, this.kind);
      this.#context.onWrite(describeWrite({ ...operation, kind: this.kind, fieldManager, readMetadata }, reply));
    }
    return reply;
  }
}

/** It uses a list, since a program that watches a kind may lack `get`. */
async function readMetadataLive(
  requester: Requester,
  kind: Kind,
  { namespace, name }: ObjectKey,
): Promise<ObjectMeta | undefined> {
  let found: ObjectMeta | undefined;
  const options = { namespace, fields: { 'metadata.name': name }, metadataOnly: true };
  await listInPages(requester, kind, options, (item) => (found = (item as KubeObject).metadata));
  return found;
}
