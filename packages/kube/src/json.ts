import type { Frozen } from './object.js';

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Whether two values would be the same on the wire: key order and `undefined` properties do not count. */
export function jsonEqual(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) {
    return Array.isArray(b) && a.length === b.length && a.every((item, index) => jsonEqual(item, b[index]));
  }
  if (!isRecord(a) || !isRecord(b)) return false;
  for (const key in a) if (!jsonEqual(a[key], ownValue(b, key))) return false;
  for (const key in b) if (b[key] !== undefined && !Object.hasOwn(a, key)) return false;
  return true;
}

/** Reads a key that a user chose, which may be `constructor` or `__proto__`. */
export function ownValue<V>(record: Readonly<Record<string, V>> | undefined, key: string): V | undefined {
  return record !== undefined && Object.hasOwn(record, key) ? record[key] : undefined;
}

/** A private, writable copy of a cached object or of any part of one. */
export function thaw<T>(value: Frozen<T> | T): T;
export function thaw(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(thaw);
  // Spreading makes `__proto__` an own key, so the assignments below cannot reach the prototype.
  const copy: Record<string, unknown> = { ...value };
  for (const key in copy) {
    const item = copy[key];
    if (typeof item === 'object' && item !== null) copy[key] = thaw(item);
  }
  return copy;
}

/** A Date, a Map or a Set has no keys: any two would pass for equal, and freezing would not protect them. */
function plain(value: object): object {
  const type = Object.prototype.toString.call(value).slice('[object '.length, -1);
  if (type === 'Object') return value;
  throw new TypeError(`A ${type} cannot be cached. Use only what JSON can hold.`);
}

/**
 * Freezes `value` at every depth. Each part that equals the same part of `like`, which must be frozen already, is
 * replaced by that part. Versions of one object and neighbours in a list are mostly alike, so a cache keeps one copy.
 */
export function freezeLike<T>(value: T, like?: unknown): Frozen<T>;
export function freezeLike(value: unknown, like?: unknown): unknown {
  if (value === like) return like;
  if (typeof value !== 'object' || value === null) return value;
  // A transform can return parts that are frozen already, at the top or throughout.
  if (Object.isFrozen(value)) return freezeLike(Array.isArray(value) ? [...value] : { ...plain(value) }, like);
  if (Array.isArray(value)) {
    const other: readonly unknown[] | undefined = Array.isArray(like) ? like : undefined;
    let same = other?.length === value.length;
    for (let index = 0; index < value.length; index++) {
      const twin = other?.[index];
      if ((value[index] = freezeLike(value[index], twin)) !== twin) same = false;
    }
    return same ? other : Object.freeze(value);
  }
  const record = value as Record<string, unknown>;
  const other = isRecord(like) ? like : undefined;
  let same = other !== undefined;
  let size = 0;
  for (const key in record) {
    size++;
    const twin = key === '__proto__' ? ownValue(other, key) : other?.[key];
    if ((record[key] = freezeLike(record[key], twin)) !== twin || twin === undefined) same = false;
  }
  if (size === 0) plain(record);
  return same && other && Object.keys(other).length === size ? other : Object.freeze(record);
}
