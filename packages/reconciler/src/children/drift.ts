import { createHash } from 'node:crypto';
import { isRecord, ownValue } from '@keelson/kube';

/** The API server leaves these out of most kinds. */
function isEmpty(value: unknown): boolean {
  if (Array.isArray(value)) return value.length === 0;
  return isRecord(value) ? Object.values(value).every(isEmpty) : value === undefined || value === null;
}

/** Whether everything wanted is there. Fields that the server or others added do not count; list items do. */
export function holds(actual: unknown, wanted: unknown): boolean {
  if (wanted === undefined || wanted === null) return true;
  if (actual === undefined) return isEmpty(wanted);
  if (Array.isArray(wanted)) {
    return (
      Array.isArray(actual) && actual.length === wanted.length && wanted.every((item, at) => holds(actual[at], item))
    );
  }
  if (!isRecord(wanted)) return actual === wanted;
  return isRecord(actual) && Object.keys(wanted).every((key) => holds(ownValue(actual, key), wanted[key]));
}

/** Leaves out each struct that is wanted empty and is not. Returns the same value if there is none. */
export function withoutEmptied<T>(wanted: T, actual: unknown): T {
  if (!isRecord(wanted) || !isRecord(actual)) return wanted;
  let result: T = wanted;
  for (const [key, value] of Object.entries(wanted)) {
    const stored = ownValue(actual, key);
    const emptied = isRecord(value) && isEmpty(value) && !isEmpty(stored);
    const kept = emptied ? undefined : withoutEmptied(value, stored);
    if (kept !== value) result = { ...result, [key]: kept };
  }
  return result;
}

function digestWith(value: unknown, leaf: (value: unknown) => unknown): string {
  const text = JSON.stringify(value, (_key, item: unknown) => {
    if (isRecord(item)) return Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)));
    return Array.isArray(item) || item === undefined || item === null ? item : leaf(item);
  });
  return createHash('sha256').update(text).digest('base64url').slice(0, 16);
}

export function digest(value: unknown): string {
  return digestWith(value, (leaf) => leaf);
}

/** Changes when a field is added or dropped. It is stored on the child, so it must say nothing of a Secret's values. */
export function digestOfFields(value: unknown): string {
  return digestWith(value, () => 0);
}
