import { isRecord, isSecretKind, type ObjectMeta } from '@keelson/kube';
import type { Resource } from './catalog.js';
import { withDefaults } from './defaults.js';
import { badRequest } from './failures.js';
import { mapFields, type Json } from './fields.js';
import { conform, type Nulls } from './schema.js';
import type { Stored } from './types.js';

const TEXT_MAPS = new Set(['labels', 'annotations', 'data', 'binaryData', 'stringData', 'matchLabels', 'nodeSelector']);
const METADATA_FIELDS = (
  'name generateName namespace uid resourceVersion generation creationTimestamp deletionTimestamp ' +
  'deletionGracePeriodSeconds labels annotations ownerReferences finalizers managedFields'
).split(' ') as (keyof ObjectMeta)[];

function textMap(map: Json, name: string): Json | undefined {
  const texts = mapFields(map, (value, key) => {
    if (value === undefined || typeof value === 'string') return value;
    if (value === null) return '';
    throw badRequest(`cannot unmarshal ${name}.${key} into a string`);
  });
  return Object.keys(texts).length > 0 ? texts : undefined;
}

/** Go's types keep no null, and no empty list or map. */
function omitEmpty(value: unknown, name = ''): unknown {
  if (typeof value !== 'object' || value === null) return value ?? undefined;
  if (name === 'managedFields') return value;
  if (Array.isArray(value)) return value.length > 0 ? value.map((item) => omitEmpty(item) ?? null) : undefined;
  if ((name === 'limits' || name === 'requests') && Object.keys(value).length === 0) return undefined;
  if (TEXT_MAPS.has(name)) return textMap(value as Json, name);
  return mapFields(value, (item, key) => (key === 'openAPIV3Schema' ? item : omitEmpty(item, key)));
}

function metadataOf(sent: unknown): Json {
  if (!isRecord(sent)) throw badRequest('metadata must be an object');
  const metadata: Json = {};
  for (const key of METADATA_FIELDS) {
    const value = omitEmpty(sent[key], key);
    if (value !== undefined && value !== '') metadata[key] = value;
  }
  return metadata;
}

function completeSecret({ stringData, ...secret }: Json): Json {
  const encoded = Object.entries((stringData ?? {}) as Record<string, string>).map(([key, text]) => [
    key,
    Buffer.from(text).toString('base64'),
  ]);
  const data = { ...(secret['data'] as Json), ...Object.fromEntries(encoded) } as Record<string, string>;
  if (
    Object.values(data).some(
      (text) => text.replace(/[\r\n]/g, '').length % 4 || !/^[A-Za-z0-9+/\r\n]*={0,2}\s*$/.test(text),
    )
  ) {
    throw badRequest('illegal base64 data');
  }
  return { ...secret, ...(encoded.length > 0 && { data }), type: secret['type'] || 'Opaque' };
}

export function assertKind({ kind: { apiVersion, kind } }: Resource, sent: unknown): asserts sent is Json {
  if (!isRecord(sent)) throw badRequest('the body of the request is not an object');
  if ((sent['apiVersion'] ?? apiVersion) !== apiVersion || (sent['kind'] ?? kind) !== kind) {
    throw badRequest(`the object in the request is not a ${kind} of ${apiVersion}`);
  }
}

/** What the server makes of JSON that it is sent, before it judges it. */
export function decode(resource: Resource, sent: unknown, nulls: Nulls = 'drop', defaults = true): Stored {
  assertKind(resource, sent);
  const { apiVersion, kind } = resource.kind;
  const { metadata: meta, ...body } = sent;
  const metadata = metadataOf(meta ?? {});
  let content = (
    resource.custom
      ? conform(body, resource.schema, nulls, { isResource: true, defaults })
      : withDefaults(resource.id, omitEmpty(body) as Json)
  ) as Json;
  if (isSecretKind(resource.kind)) content = completeSecret(content);
  if (resource.id === 'namespaces' && metadata['name']) {
    metadata['labels'] = { ...(metadata['labels'] as Json), 'kubernetes.io/metadata.name': metadata['name'] };
  }
  return { apiVersion, kind, metadata, ...content } as unknown as Stored;
}
