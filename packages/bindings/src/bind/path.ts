import { isRecord, ownValue } from '@keelson/kube';

/** Field names and list indexes that lead to one place in an object. */
export type Path = readonly (string | number)[];

export function getIn(root: unknown, path: Path): unknown {
  let node = root;
  for (const step of path) node = childOf(node, step);
  return node;
}

export function childOf(node: unknown, step: Path[number]): unknown {
  if (typeof step === 'number') return Array.isArray(node) ? node[step] : undefined;
  return isRecord(node) ? ownValue(node, step) : undefined;
}

/** Copies what lies on the path and shares the rest. Missing objects are made, and `undefined` removes a field. */
export function setIn(root: unknown, path: Path, value: unknown, depth = 0): unknown {
  const step = path[depth];
  if (step === undefined) return value;
  const child = setIn(childOf(root, step), path, value, depth + 1);
  if (Array.isArray(root) && typeof step === 'number') return root.with(step, child);
  // Spreading objects of so many shapes is slower than this loop, and `delete` makes the copy slow to read.
  const fields = isRecord(root) ? root : {};
  const copy: Record<string, unknown> = {};
  for (const key in fields) if (key !== step || child !== undefined) put(copy, key, fields[key]);
  if (child !== undefined) put(copy, step, child);
  return copy;
}

/** Assigns to a key that a user chose, which may be `__proto__`. */
export function put(record: Record<string, unknown>, key: string | number, value: unknown): void {
  if (key !== '__proto__') record[key] = value;
  else Object.defineProperty(record, key, { value, enumerable: true, writable: true, configurable: true });
}

/** `null`, `[]` or `{}`: present, and yet holding nothing. */
export function isBlank(value: unknown): boolean {
  if (Array.isArray(value)) return value.length === 0;
  if (!isRecord(value)) return value === null;
  for (const key in value) if (Object.hasOwn(value, key)) return false;
  return true;
}
