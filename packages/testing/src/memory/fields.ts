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
