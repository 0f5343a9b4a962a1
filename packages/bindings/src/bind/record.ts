import { controllerOf, isRecord, jsonEqual, ownValue, type Frozen, type KubeObject } from '@keelson/kube';
import type { z } from 'zod';
import { formatVersion, ledgerSchema, recordSchema, type BindingRecord, type Ledger } from './format.js';
import { parseJson } from './json.js';
import { getIn } from './path.js';
import { defaultShape, groupKind, type WorkloadShape } from './shape.js';
import type { RecordedBinding, Revision, Skipped } from './types.js';

/** On the pod template, so that it goes wherever the entries go. */
export const recordAnnotation = 'bindings.keelson.dev/record';
/** On the workload: a copy of the record, and all that must not roll pods. */
export const ledgerAnnotation = 'bindings.keelson.dev/ledger';

/** Records the empty volumes that stand in for a former binding's. It is no binding's id, which has a slash. */
export const standInId = 'stand-ins';

export function bindingId({ group, kind }: { readonly group: string; readonly kind: string }, name: string): string {
  return `${kind}.${group}/${name}`;
}

/** Whether `view` is an earlier state of the same binding. A binding that was made anew is neither older nor newer. */
export function isOlder(view: Revision | undefined, other: Revision | undefined): boolean {
  if (!view || !other || view.uid !== other.uid) return false;
  if (view.generation !== other.generation) return Number(view.generation) < Number(other.generation);
  return Number(view.resourceVersion) < Number(other.resourceVersion);
}

/** What a workload says about its bindings. */
export interface StoredRecord {
  readonly record?: BindingRecord | undefined;
  readonly ledger?: Ledger | undefined;
  /** The shape with which it was bound. */
  readonly shape: WorkloadShape;
  readonly skipped?: Skipped | undefined;
}

/** The bindings that a workload carries as its own, and why `bind` would leave it alone. Its metadata is enough. */
export function readRecord(workload: Frozen<KubeObject>): { bindings: RecordedBinding[]; skipped?: Skipped } {
  const { record, ledger, skipped } = readStored(workload);
  if (skipped) return { bindings: [], skipped };
  const ids = Object.keys({ ...ledger?.bindings, ...record?.bindings })
    .filter((id) => id !== standInId)
    .sort();
  return { bindings: ids.map((id) => ({ id, revision: ownValue(ledger?.revisions, id) })) };
}

/** Whether two states of a workload record the same for a binding, apart from containers that only one of them has. */
export function hasSameEntries(id: string, before: Frozen<KubeObject>, after: Frozen<KubeObject>): boolean {
  const ledgers = [before, after].map((workload) => readStored(workload).ledger);
  const isInBoth = (container: string): boolean => ledgers.every((ledger) => ledger?.containers.includes(container));
  const [first, second] = ledgers.map((ledger) =>
    ownValue(ledger?.bindings, id)?.filter(([, , , container]) => container === undefined || isInBoth(container)),
  );
  return jsonEqual(first, second);
}

const makers = new Map([
  ['ReplicaSet.apps', 'Deployment.apps'],
  ['Job.batch', 'CronJob.batch'],
  ['Configuration.serving.knative.dev', 'Service.serving.knative.dev'],
]);

export function readStored(workload: Frozen<KubeObject>, fallback = defaultShape(workload)): StoredRecord {
  const owner = controllerOf(workload);
  if (owner && makers.get(groupKind(workload)) === groupKind(owner)) {
    const message = `It takes its pods from ${owner.kind} ${owner.name}. Bind that instead.`;
    return { shape: fallback, skipped: { reason: 'Inherited', message } };
  }
  const ledger = parse(workload, ledgerAnnotation, workload.metadata.annotations, ledgerSchema);
  if (ledger && 'reason' in ledger) return { shape: fallback, skipped: ledger };
  const shape = ledger ? (ledger.shape ?? defaultShape(workload)) : fallback;
  const annotations = getIn(workload, shape.annotations);
  // The ledger has been checked, and nearly always holds the same.
  const copy = ledger && recordIn(ledger);
  if (copy && JSON.stringify(copy) === getIn(annotations, [recordAnnotation])) return { record: copy, ledger, shape };
  const record = parse(workload, recordAnnotation, annotations, recordSchema);
  return record && 'reason' in record ? { shape, skipped: record } : { record, ledger, shape };
}

export function recordIn({ version, workload, containers, bindings }: Ledger): BindingRecord {
  return { version, workload, containers, bindings };
}

function parse<T extends BindingRecord>(
  workload: Frozen<KubeObject>,
  key: string,
  annotations: unknown,
  schema: z.ZodType<T>,
): T | Skipped | undefined {
  const source = getIn(annotations, [key]);
  if (source === undefined) return undefined;
  const { json, data } = decode(source, schema);
  if (isRecord(json) && typeof json['version'] === 'number' && json['version'] > formatVersion) {
    const message = `Its annotation ${key} has version ${json['version']}, and this program reads version ${formatVersion}. Upgrade Keelson.`;
    return { reason: 'RecordTooNew', message };
  }
  if (!data) {
    const message = `Its annotation ${key} cannot be read. Remove that annotation, or replace the workload with its original manifest.`;
    return { reason: 'RecordDamaged', message };
  }
  if (isNamedBy(data.workload, workload)) return data;
  const name = 'name' in data.workload ? data.workload.name : `${data.workload.generateName}*`;
  const message = `Its annotation ${key} comes from ${data.workload.kind} ${name}. Bind that instead, or if this is a copy, make it from the original manifest.`;
  return { reason: 'Inherited', message };
}

interface Decoded<T> {
  readonly json: unknown;
  readonly data: T | undefined;
}

const lastDecoded = new Map<z.ZodType, Decoded<unknown> & { readonly source: unknown }>();

/** One admission reads the same text several times, in the object and in the one that it replaces. */
function decode<T>(source: unknown, schema: z.ZodType<T>): Decoded<T> {
  let last = lastDecoded.get(schema);
  if (!last || last.source !== source) {
    const json = parseJson(source);
    lastDecoded.set(schema, (last = { source, json, data: schema.safeParse(json).data }));
  }
  return last as Decoded<T>;
}

/** A generated name does not exist yet when the workload is first admitted. */
export function identify(workload: Frozen<KubeObject>): BindingRecord['workload'] {
  const { name, generateName } = workload.metadata;
  const kind = groupKind(workload);
  return !name && generateName ? { kind, generateName } : { kind, name: name || '' };
}

/** The API server cuts a prefix to this length before it adds five characters. */
const MAX_PREFIX_LENGTH = 58;

function isNamedBy(identity: BindingRecord['workload'], workload: Frozen<KubeObject>): boolean {
  const { generateName } = workload.metadata;
  const name = workload.metadata.name || '';
  if (identity.kind !== groupKind(workload)) return false;
  if ('name' in identity) return identity.name === name;
  if (generateName) return identity.generateName === generateName;
  return name.slice(0, -5) === identity.generateName.slice(0, MAX_PREFIX_LENGTH);
}
