import { isRecord } from '@keelson/kube';
import { ANYTHING, declaredField, fieldOf, type Schema } from './schema.js';

/** Paths of fields. Each step is as `managedFields` spells it (`f:name`, `k:{…}`, `v:…`), and follows a `STEP`. */
export type FieldSet = ReadonlySet<string>;
export const STEP = '\0';

export interface Part {
  readonly value: unknown;
  readonly schema: Schema;
  /** A field of a struct, and not an item of a list or an entry of a map. */
  readonly declared: boolean;
}

export function itemStep(item: unknown, list: Schema): string {
  const keys = list['x-kubernetes-list-map-keys'];
  if (!keys || !isRecord(item)) return `v:${JSON.stringify(item)}`;
  const key = keys.toSorted().map((name) => [name, item[name] ?? list.items?.properties?.[name]?.default]);
  return `k:${JSON.stringify(Object.fromEntries(key))}`;
}

/** The parts of a value that can be owned apart, by step. A scalar has none, and nor has what is atomic. */
export function partsOf(value: unknown, schema: Schema): Map<string, Part> | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  const parts = new Map<string, Part>();
  if (Array.isArray(value)) {
    if ((schema['x-kubernetes-list-type'] ?? 'atomic') === 'atomic') return undefined;
    for (const item of value)
      parts.set(itemStep(item, schema), { value: item, schema: schema.items ?? ANYTHING, declared: false });
    return parts;
  }
  if (schema['x-kubernetes-map-type'] === 'atomic') return undefined;
  for (const key of Object.keys(value)) {
    const item = (value as Tree)[key];
    if (item === undefined) continue;
    const declared = declaredField(schema, key);
    parts.set(`f:${key}`, { value: item, schema: declared ?? fieldOf(schema, key), declared: !!declared });
  }
  return parts;
}

/** What an applied object lays claim to. */
export function claimsOf(value: unknown, schema: Schema, at = '', into = new Set<string>()): Set<string> {
  const parts = partsOf(value, schema);
  if (!parts || (parts.size === 0 && !Array.isArray(value))) into.add(at);
  for (const [step, part] of parts ?? []) {
    const path = at + STEP + step;
    claimsOf(part.value, part.schema, path, into);
    if (!part.declared) into.add(path);
  }
  return into;
}

type Tree = Record<string, unknown>;
const parsed = new WeakMap<Tree, FieldSet>();

export function parseFields(tree: Tree): FieldSet {
  const known = parsed.get(tree);
  if (known) return known;
  const set = new Set<string>();
  const visit = (node: Tree, at: string): void => {
    const steps = Object.keys(node);
    if (at && (steps.length === 0 || '.' in node)) set.add(at);
    for (const step of steps) if (step !== '.' && isRecord(node[step])) visit(node[step], at + STEP + step);
  };
  visit(tree, '');
  parsed.set(tree, set);
  return set;
}

export function formatFields(set: FieldSet): Tree {
  const root: Tree = {};
  const members: Tree[] = [];
  for (const path of [...set].sort()) {
    members.push(
      path
        .slice(1)
        .split(STEP)
        .reduce((node, step) => (node[step] ??= {}) as Tree, root),
    );
  }
  for (const node of members) if (Object.keys(node).length > 0) node['.'] = {};
  parsed.set(root, set);
  return root;
}

/** As messages show it: `.spec.containers[name="web"].image`. */
export function describePath(path: string): string {
  const describe = (step: string): string => {
    if (step.startsWith('f:')) return `.${step.slice(2)}`;
    if (step.startsWith('v:')) return `[=${step.slice(2)}]`;
    const keys = Object.entries(JSON.parse(step.slice(2)) as Tree);
    return `[${keys.map(([key, value]) => `${key}=${JSON.stringify(value)}`).join(',')}]`;
  };
  return path.slice(1).split(STEP).map(describe).join('');
}
