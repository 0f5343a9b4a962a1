import { isRecord, jsonEqual, ownValue } from '@keelson/kube';
import type { JSONSchemaProps as Schema } from '@keelson/kube/kinds';
import { evaluate } from '@marcbachmann/cel-js';

/** CEL tells integers from other numbers, and JSON does not. */
function typed(value: unknown, schema: Schema | undefined): unknown {
  if (Array.isArray(value)) return value.map((item) => typed(item, schema?.items));
  if (!isRecord(value)) return Number.isInteger(value) && schema?.type !== 'number' ? BigInt(value as number) : value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, typed(field, fieldOf(schema, key))]));
}

function fieldOf(schema: Schema | undefined, key: string): Schema | undefined {
  return (
    ownValue(schema?.properties, key) ??
    (typeof schema?.additionalProperties === 'object' ? schema.additionalProperties : undefined)
  );
}

/**
 * Whether a change keeps the CEL rules of a CRD, which the server in memory does not evaluate. A rule that cannot be
 * evaluated here counts as broken, so that no program is given what a real server might refuse.
 */
export function keepsRules(schema: Schema | undefined, value: unknown, old: unknown): boolean {
  if (!schema || value === undefined || jsonEqual(value, old)) return true;
  const holds = (rule: string): boolean => {
    if (old === undefined && /\boldSelf\b/.test(rule)) return true;
    try {
      return evaluate(rule, { self: typed(value, schema), oldSelf: typed(old, schema) }) === true;
    } catch {
      return false;
    }
  };
  if (!(schema['x-kubernetes-validations'] ?? []).every(({ rule }) => holds(rule))) return false;
  if (Array.isArray(value))
    return value.every((item, at) => keepsRules(schema.items, item, Array.isArray(old) ? old[at] : undefined));
  return (
    !isRecord(value) ||
    Object.entries(value).every(([key, field]) =>
      keepsRules(fieldOf(schema, key), field, isRecord(old) ? ownValue(old, key) : undefined),
    )
  );
}
