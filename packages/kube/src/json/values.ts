import { copyDigits, digitsDiffer, isLargeInteger } from './integers.js';
import type { Frozen } from '../api/object.js';

/** Whether a value is a JSON object, and not an array or `null`. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Whether two values would be the same on the wire: key order and `undefined` properties do not count. */
export function jsonEqual(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) {
    if (!Array.isArray(b) || a.length !== b.length) return false;
    return a.every((item, index) => jsonEqual(item, b[index]) && !digitsDiffer(a, b, index, item));
  }
  if (!isRecord(a) || !isRecord(b)) return false;
  for (const key in a) if (!jsonEqual(a[key], ownValue(b, key)) || digitsDiffer(a, b, key, a[key])) return false;
  for (const key in b) if (b[key] !== undefined && !Object.hasOwn(a, key)) return false;
  return true;
}

/** Reads a key that a user chose, which may be `constructor` or `__proto__`. */
export function ownValue<V>(record: Readonly<Record<string, V>> | undefined, key: string): V | undefined {
  return record !== undefined && Object.hasOwn(record, key) ? record[key] : undefined;
}

/** V8 keeps the numeric keys of an object that has once had this one in a hash table. */
const SPARSE_KEY = 2 ** 31;

/** A shallow copy. A plain spread would give `{"1000":0}` an array of 1,500 slots, and so take 12 KB for ten bytes. */
export function copyRecord(record: object): Record<string, unknown> {
  // Numeric keys come first.
  for (const key in record) {
    if (key.charAt(0) > '9') break;
    const copy: Record<string, unknown> = { [SPARSE_KEY]: 0, ...record };
    if (!Object.hasOwn(record, SPARSE_KEY)) Reflect.deleteProperty(copy, SPARSE_KEY);
    return copy;
  }
  return { ...record };
}

/** A private, writable copy of a cached object or of any part of one. */
export function thaw<T>(value: Frozen<T> | T): T;
export function thaw(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return copyDigits(value, value.map(thaw));
  // Spreading makes `__proto__` an own key, so the assignments below cannot reach the prototype.
  const copy = copyRecord(value);
  for (const key in copy) {
    const item = copy[key];
    if (typeof item === 'object' && item !== null) copy[key] = thaw(item);
    else if (isLargeInteger(item)) copyDigits(value, copy);
  }
  return copy;
}

/** A Date, a Map or a Set has no keys: any two would pass for equal, and freezing would not protect them. */
function assertPlain(value: object): object {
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
  return Array.isArray(value) ? freezeArray(value, like) : freezeRecord(value as Record<string, unknown>, like);
}

// A transform can return parts that are frozen already, so this and `freezeRecord` copy those before they write.
function freezeArray(value: unknown[], like: unknown): unknown {
  const other: readonly unknown[] | undefined = Array.isArray(like) ? like : undefined;
  const items = Object.isFrozen(value) ? copyDigits(value, [...value]) : value;
  let same = other?.length === items.length;
  for (let index = 0; index < items.length; index++) {
    const counterpart = other?.[index];
    if ((items[index] = freezeLike(items[index], counterpart)) !== counterpart) same = false;
    else if (other && digitsDiffer(items, other, index, counterpart)) same = false;
  }
  return same ? other : Object.freeze(items);
}

/** Most records equal their counterpart in `like`, so nothing is copied or assigned until a difference is found. */
function freezeRecord(value: Record<string, unknown>, like: unknown): unknown {
  const other = isRecord(like) ? like : undefined;
  let record: Record<string, unknown> | undefined;
  let equal = 0;
  for (const key in value) {
    const counterpart = key === '__proto__' ? ownValue(other, key) : other?.[key];
    const item = freezeLike(value[key], counterpart);
    if (!record && other && item === counterpart && counterpart !== undefined && !digitsDiffer(value, other, key, item))
      equal++;
    else (record ??= copySharing(value, other, equal))[key] = item;
  }
  if (!record && equal === 0) assertPlain(value);
  if (!record && other && Object.keys(other).length === equal) return other;
  return Object.freeze(record ?? copySharing(value, other, equal));
}

/** A writable `value`, whose first `count` properties are those of `other`. */
function copySharing(
  value: Record<string, unknown>,
  other: Record<string, unknown> | undefined,
  count: number,
): Record<string, unknown> {
  const record: Record<string, unknown> = Object.isFrozen(value)
    ? copyDigits(value, copyRecord(assertPlain(value)))
    : value;
  let left = count;
  for (const key in record) {
    if (left-- === 0) break;
    record[key] = other?.[key];
  }
  return record;
}
