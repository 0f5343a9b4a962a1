import { isRecord, jsonEqual, ownValue, type Kind } from '@keelson/kube';
import type { CustomResourceDefinition, JSONSchemaProps as Schema } from '@keelson/kube/kinds';
import type { Stored } from '../memory/index.js';
import { isBuiltinGroup } from '../memory/catalog.js';

/** Sets a field, or with `undefined` removes it. */
export interface Edit {
  readonly path: readonly (string | number)[];
  readonly value: unknown;
}

/** A field that is there, or has a default, is more likely to matter than one that is not. */
const WEIGHT_OF_PRESENT = 3;
/** Fields that are absent are added down to this depth. */
const MAX_ADDED_DEPTH = 3;
const TEXTS = ['sample', '1', '1Gi', '1m', 'https://example.com', '2030-01-01T00:00:00Z', 'example.com/v1'];

export function schemaOf(kind: Kind): Schema | undefined {
  const crd = (kind.crd ?? kind.standIn) as CustomResourceDefinition | undefined;
  return crd?.spec.versions.find(({ name }) => name === kind.version)?.schema?.openAPIV3Schema;
}

/** The least value that a schema takes, as far as its keywords tell. The server refuses a wrong guess. */
export function leastOf(schema: Schema): unknown {
  const { type, format, pattern = '', minimum = 1, maximum = Infinity, items, properties = {}, required = [] } = schema;
  if (schema.default !== undefined || schema.enum) return schema.default ?? schema.enum?.[0];
  if (type === 'integer' || type === 'number' || schema['x-kubernetes-int-or-string'])
    return Math.min(Math.max(minimum, 1), maximum);
  if (type === 'boolean') return true;
  if (type === 'array') return [leastOf(items ?? {})];
  if (type !== 'string')
    return Object.fromEntries(required.map((name) => [name, leastOf(ownValue(properties, name) ?? {})]));
  if (format === 'date-time' || format === 'uri') return format === 'uri' ? TEXTS[4] : TEXTS[5];
  return TEXTS.find((text) => matches(pattern, text)) ?? TEXTS[0];
}

function matches(pattern: string, text: string): boolean {
  try {
    return new RegExp(pattern).test(text);
  } catch {
    return false;
  }
}

/** The name of a sample's twin. */
export const twinName = (name: string): string => `${name}-2`;

/** A name turns into its twin's. Other text keeps its form: `valkey:9` turns into `valkey:10`. */
function otherText(text: string, names: ReadonlySet<string>): string {
  const original = [...names].find((name) => twinName(name) === text);
  if (original) return original;
  return names.has(text) || !/\d/.test(text)
    ? twinName(text)
    : text.replace(/\d+(?=\D*$)/, (digits) => String(Number(digits) + 1));
}

function otherValues(value: unknown, schema: Schema, names: ReadonlySet<string>): unknown[] {
  if (schema.enum) return schema.enum;
  if (typeof value === 'boolean') return [!value];
  if (typeof value === 'string') return [otherText(value, names)];
  if (typeof value === 'number')
    return [
      schema.minimum !== undefined && schema.minimum > -(2 ** 31) ? schema.minimum : 0,
      value - 1,
      value + 1,
    ].filter((one) => one >= Math.min(0, value));
  if (!Array.isArray(value)) return [];
  const last: unknown = value.at(-1) ?? leastOf(schema.items ?? {});
  const added =
    isRecord(last) && typeof last['name'] === 'string'
      ? { ...last, name: twinName(last['name']) }
      : otherValues(last, schema.items ?? {}, names)[0];
  return [value.slice(0, -1), [...value, added ?? last]];
}

function* editsIn(value: unknown, schema: Schema, path: Edit['path'], names: ReadonlySet<string>): Generator<Edit> {
  const others = otherValues(value, schema, names).filter((other) => !jsonEqual(other, value));
  for (let copy = 0; copy < WEIGHT_OF_PRESENT; copy++) yield* others.map((other) => ({ path, value: other }));
  if (Array.isArray(value))
    for (const [at, item] of value.entries()) yield* editsIn(item, schema.items ?? {}, [...path, at], names);
  if (!isRecord(value)) return;
  for (const key of new Set([...Object.keys(value), ...Object.keys(schema.properties ?? {})])) {
    // Another kind in a reference would only name something that the server in memory does not serve.
    if (key === 'apiVersion' || key === 'kind' || (path.length === 0 && (key === 'metadata' || key === 'status')))
      continue;
    const inner =
      ownValue(schema.properties, key) ??
      (typeof schema.additionalProperties === 'object' ? schema.additionalProperties : {});
    const [field, at] = [ownValue(value, key), [...path, key]];
    if (field !== undefined && path.length > 0 && !schema.required?.includes(key)) yield { path: at, value: undefined };
    if ((field ?? inner.default) !== undefined) yield* editsIn(field ?? inner.default, inner, at, names);
    else if (at.length <= MAX_ADDED_DEPTH) yield { path: at, value: leastOf(inner) };
  }
}

/** The server in memory validates little of a built-in kind, so only what is always valid is changed. */
function* builtinEdits(object: Stored & { data?: object; stringData?: object }): Generator<Edit> {
  for (const part of ['data', 'stringData'] as const) {
    for (const [key, text] of Object.entries(object[part] ?? {})) {
      const isEncoded = object.kind === 'Secret' && part === 'data';
      const changed = otherText(isEncoded ? atob(String(text)) : String(text), new Set());
      yield { path: [part, key], value: isEncoded ? btoa(changed) : changed };
    }
  }
  const { labels = {} } = object.metadata;
  for (const [key, value] of Object.entries(labels))
    yield { path: ['metadata', 'labels', key], value: otherText(value, new Set([value.replace(/-2$/, '')])) };
  if (!labels['edited']) yield { path: ['metadata', 'labels', 'edited'], value: 'yes' };
}

/** The edits that a user could make. Likelier ones come several times. `names` are those of the samples. */
export function editsOf(kind: Kind, object: Stored, names: ReadonlySet<string>): Edit[] {
  return isBuiltinGroup(kind.group) ? [...builtinEdits(object)] : [...editsIn(object, schemaOf(kind) ?? {}, [], names)];
}

/** The merge patch that makes an edit. It has to replace a list whole. */
export function patchOf(current: unknown, { path: [step, ...rest], value }: Edit, isInList = false): unknown {
  if (step === undefined) return isInList ? value : (value ?? null);
  const inner = { path: rest, value };
  if (typeof step === 'number')
    return (current as unknown[]).with(step, patchOf((current as unknown[])[step], inner, true));
  const fields = isRecord(current) ? current : {};
  return { ...(isInList && fields), [step]: patchOf(ownValue(fields, step), inner, isInList) };
}
