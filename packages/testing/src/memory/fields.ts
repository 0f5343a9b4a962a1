export type Json = Record<string, unknown>;

/** Sets a key that a user chose, which may be `__proto__`. */
export function setField(record: Json, key: string, value: unknown): void {
  if (key !== '__proto__') record[key] = value;
  else Object.defineProperty(record, key, { value, enumerable: true, writable: true, configurable: true });
}

/** A copy with what `change` makes of each field, without those for which it returns `undefined`. */
export function mapFields(record: object, change: (value: unknown, key: string) => unknown): Json {
  const copy: Json = {};
  for (const key of Object.keys(record)) {
    const value = change((record as Json)[key], key);
    if (value !== undefined) setField(copy, key, value);
  }
  return copy;
}

/** Follows field names and list indexes. Returns `undefined` where the path leads nowhere. */
export const valueAtPath = (value: unknown, path: readonly (string | number)[]): unknown =>
  path.reduce<unknown>(
    (part, step) => (typeof part === 'object' && part !== null ? Reflect.get(part, step) : undefined),
    value,
  );
