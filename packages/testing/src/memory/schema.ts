import { isRecord, ownValue, thaw } from '@keelson/kube';
import { mapFields } from './fields.js';

/** The part of a structural schema that decides how a value is pruned, defaulted and merged. */
export interface Schema {
  readonly type?: string;
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly additionalProperties?: Schema | boolean;
  readonly items?: Schema;
  readonly default?: unknown;
  readonly nullable?: boolean;
  readonly 'x-kubernetes-preserve-unknown-fields'?: boolean;
  readonly 'x-kubernetes-embedded-resource'?: boolean;
  readonly 'x-kubernetes-list-type'?: string;
  readonly 'x-kubernetes-list-map-keys'?: readonly string[];
  readonly 'x-kubernetes-map-type'?: string;
  /** Ours, for built-in kinds: the schema of every field that `properties` does not name. */
  readonly otherFields?: Schema;
}

export const ANYTHING: Schema = { 'x-kubernetes-preserve-unknown-fields': true };

/** The schema of a field of a struct, as opposed to an entry of a map. */
export function declaredField(schema: Schema, key: string): Schema | undefined {
  return ownValue(schema.properties, key) ?? schema.otherFields;
}

function knownField(schema: Schema, key: string): Schema | undefined {
  const others = schema.additionalProperties;
  return declaredField(schema, key) ?? (others === true ? ANYTHING : others || undefined);
}

export const fieldOf = (schema: Schema, key: string): Schema => knownField(schema, key) ?? ANYTHING;

export type Nulls = 'drop' | 'keep';

const ENVELOPE = new Set(['apiVersion', 'kind', 'metadata']);

/** A copy without unknown fields, and with defaults. A forbidden null is dropped, or kept for validation to refuse. */
export function conform(
  value: unknown,
  schema: Schema,
  nulls: Nulls,
  { isResource = false, defaults = true } = {},
): unknown {
  if (Array.isArray(value)) return value.map((item) => conform(item, schema.items ?? ANYTHING, nulls, { defaults }));
  if (!isRecord(value) || schema === ANYTHING) return value;
  const enveloped = isResource || schema['x-kubernetes-embedded-resource'];
  const result = mapFields(value, (item, key) => {
    const field = enveloped && ENVELOPE.has(key) ? ANYTHING : knownField(schema, key);
    if (!field) return schema['x-kubernetes-preserve-unknown-fields'] ? item : undefined;
    const kept =
      item !== null || field.nullable || field === ANYTHING || (nulls === 'keep' && field.default === undefined);
    return kept ? conform(item, field, nulls, { defaults }) : undefined;
  });
  for (const key in schema.properties) {
    const field = schema.properties[key];
    if (defaults && field?.default !== undefined && !Object.hasOwn(result, key))
      result[key] = conform(thaw(field.default), field, nulls);
  }
  return result;
}
