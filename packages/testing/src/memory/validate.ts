import { isDnsSubdomain, selectorProblems } from '@keelson/kube';
import type { Resource } from './catalog.js';
import { cause, invalid, type Cause } from './failures.js';
import { immutableProblems } from './immutable.js';
import { partOf } from './strategy.js';
import type { Stored } from './types.js';
import { schemaProblems } from './validate-schema.js';

type Metadata = Stored['metadata'];

const MAX_ANNOTATION_BYTES = 256 * 1024;
const isQualified = (key: string): boolean => selectorProblems({ matchLabels: { [key]: '' } }).length === 0;

function* nameProblems({ names }: Resource, name: string | undefined): Generator<Cause> {
  if (!name) yield cause('Required', 'metadata.name', 'name or generateName is required');
  else if (
    names === 'path' ? /^\.\.?$|[/%]/.test(name) : !isDnsSubdomain(name) || (names === 'label' && /\.|.{64}/.test(name))
  ) {
    yield cause(
      'Invalid',
      'metadata.name',
      `"${name}": must be a ${names === 'path' ? 'path segment' : `lowercase RFC 1123 ${names}`}`,
    );
  }
}

function* metadataProblems({ qualifiesFinalizers }: Resource, metadata: Metadata): Generator<Cause> {
  const { labels, annotations = {}, finalizers = [], ownerReferences = [] } = metadata;
  for (const { message } of selectorProblems({ matchLabels: labels }))
    yield cause('Invalid', 'metadata.labels', message);
  let bytes = 0;
  for (const [key, value] of Object.entries(annotations)) {
    bytes += key.length + Buffer.byteLength(value);
    if (!isQualified(key.toLowerCase()))
      yield cause('Invalid', 'metadata.annotations', `"${key}" is not a qualified name`);
  }
  if (bytes > MAX_ANNOTATION_BYTES)
    yield cause('TooLong', 'metadata.annotations', `may not be more than ${MAX_ANNOTATION_BYTES} bytes`);
  for (const name of finalizers) {
    if (qualifiesFinalizers && !/\/|^(kubernetes|orphan|foregroundDeletion)$/.test(name)) {
      yield cause(
        'Invalid',
        'metadata.finalizers',
        `"${name}" is neither a standard finalizer name nor fully qualified`,
      );
    }
    if (!isQualified(name)) yield cause('Invalid', 'metadata.finalizers', `"${name}" is not a qualified name`);
  }
  if (finalizers.includes('orphan') && finalizers.includes('foregroundDeletion')) {
    yield cause('Invalid', 'metadata.finalizers', 'finalizer orphan and foregroundDeletion cannot be both set');
  }
  for (const owner of ownerReferences) {
    for (const key of ['apiVersion', 'kind', 'name', 'uid'] as const) {
      if (!owner[key]) yield cause('Invalid', `metadata.ownerReferences.${key}`, 'must not be empty');
    }
  }
  if (ownerReferences.filter(({ controller }) => controller).length > 1) {
    yield cause('Invalid', 'metadata.ownerReferences', 'Only one reference can have Controller set to true');
  }
}

function* changeProblems(resource: Resource, next: Stored, old: Stored): Generator<Cause> {
  for (const key of ['uid', 'deletionTimestamp', 'deletionGracePeriodSeconds'] as const) {
    if (next.metadata[key] !== old.metadata[key]) yield cause('Invalid', `metadata.${key}`, 'field is immutable');
  }
  if (
    old.metadata.deletionTimestamp &&
    next.metadata.finalizers?.some((name) => !old.metadata.finalizers?.includes(name))
  ) {
    yield cause('Forbidden', 'metadata.finalizers', 'no new finalizers can be added if the object is being deleted');
  }
  if (!resource.custom) yield* immutableProblems(resource, next, old);
}

function* keyProblems(object: Stored): Generator<Cause> {
  for (const key of Object.keys(partOf(object, 'data') ?? {})) {
    if (!/^(?!\.$|\.\.)[-.\w]{1,253}$/.test(key)) yield cause('Invalid', `data[${key}]`, 'is not a valid key');
  }
}

export function validate(resource: Resource, object: Stored, old?: Stored): void {
  const causes = [
    ...(old ? changeProblems(resource, object, old) : nameProblems(resource, object.metadata.name)),
    ...metadataProblems(resource, object.metadata),
    ...(resource.id === 'secrets' || resource.id === 'configmaps' ? keyProblems(object) : []),
    ...(resource.custom ? schemaProblems(resource, object, old) : []),
  ];
  if (causes.length > 0) throw invalid(resource.kind, object.metadata.name ?? '', causes);
}
