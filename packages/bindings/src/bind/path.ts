import { isRecord, ownValue } from '@keelson/kube';

/** Field names and list indexes that lead to one place in an object. */
export type Path = readonly (string | number)[];

export function getIn(root: unknown, path: Path): unknown {
  let node = root;
  for (const step of path) {
    if (typeof step === 'number') node = Array.isArray(node) ? node[step] : undefined;
    else node = isRecord(node) ? ownValue(node, step) : undefined;
  }
  return node;
}

/** Copies what lies on the path and shares the rest. Missing objects are made, and `undefined` removes a field. */
export function setIn(root: unknown, path: Path, value: unknown, depth = 0): unknown {
  const step = path[depth];
  if (step === undefined) return value;
  const child = setIn(getIn(root, [step]), path, value, depth + 1);
  if (Array.isArray(root) && typeof step === 'number') return root.with(step, child);
  const copy: Record<string, unknown> = { ...(isRecord(root) ? root : undefined), [step]: child };
  if (child === undefined) delete copy[step];
  return copy;
}

/** `null`, `[]` or `{}`: present, and yet holding nothing. */
export function isBlank(value: unknown): boolean {
  return value === null || (typeof value === 'object' && Object.keys(value).length === 0);
}
