import { jsonEqual } from '@keelson/kube';
import { partsOf, STEP, type FieldSet } from './field-set.js';
import type { Schema } from './schema.js';

export interface Difference {
  /** Added or modified. */
  readonly changed: Set<string>;
  readonly removed: Set<string>;
}

export function compare(before: unknown, after: unknown, schema: Schema): Difference {
  const difference = { changed: new Set<string>(), removed: new Set<string>() };
  const visit = (a: unknown, b: unknown, shape: Schema, at: string): void => {
    if (jsonEqual(a, b)) return;
    const [was, is] = [partsOf(a, shape), partsOf(b, shape)];
    if (b === undefined) difference.removed.add(at);
    else if (a === undefined || (!was && a !== null) || (!is && b !== null) || (!was && !is))
      difference.changed.add(at);
    for (const [step, part] of is ?? []) visit(was?.get(step)?.value, part.value, part.schema, at + STEP + step);
    for (const [step, part] of was ?? [])
      if (!is?.has(step)) visit(part.value, undefined, part.schema, at + STEP + step);
  };
  visit(before, after, schema, '');
  return difference;
}

function assemble(like: unknown, parts: [string, unknown][]): unknown {
  if (Array.isArray(like)) return parts.map(([, value]) => value);
  return Object.fromEntries(parts.map(([step, value]) => [step.slice(2), value]));
}

/** Applied items come in their own order, and the others keep their places among them. */
function interleave(live: string[], applied: string[]): string[] {
  const shared = applied.filter((step) => live.includes(step));
  const order: string[] = [];
  let next = 0;
  for (const step of live) {
    if (!applied.includes(step)) order.push(step);
    else if (step === shared[0]) {
      shared.shift();
      const end = applied.indexOf(step) + 1;
      order.push(...applied.slice(next, end));
      next = end;
    }
  }
  return [...order, ...applied.slice(next)];
}

export function merge(live: unknown, applied: unknown, schema: Schema): unknown {
  if (applied === undefined) return live;
  const [ours, theirs] = [partsOf(applied, schema), partsOf(live, schema)];
  if (applied === null && theirs?.size) return live;
  if (!ours || !theirs || Array.isArray(live) !== Array.isArray(applied)) return applied;
  const steps = Array.isArray(live)
    ? interleave([...theirs.keys()], [...ours.keys()])
    : [...new Set([...theirs.keys(), ...ours.keys()])];
  const merged = steps.map((step): [string, unknown] => {
    const [mine, old] = [ours.get(step), theirs.get(step)?.value];
    return [step, mine ? merge(old, mine.value, mine.schema) : old];
  });
  return assemble(live, merged);
}

function withAncestors(sets: readonly FieldSet[]): Set<string> {
  const all = new Set<string>();
  for (const set of sets) {
    for (let path of set) for (; path && !all.has(path); path = path.slice(0, path.lastIndexOf(STEP))) all.add(path);
  }
  return all;
}

/** Removes what the last apply claimed and nobody owns now. To own a field is to own the structs around it. */
export function prune(object: unknown, schema: Schema, last: FieldSet, owned: readonly FieldSet[]): unknown {
  const [aroundLast, aroundOwned] = [withAncestors([last]), withAncestors(owned)];
  const visit = (value: unknown, shape: Schema, at: string): unknown => {
    const parts = partsOf(value, shape);
    if (!parts?.size) return value;
    const kept: [string, unknown][] = [];
    for (const [step, part] of parts) {
      const path = at + STEP + step;
      if (!aroundLast.has(path)) {
        kept.push([step, part.value]);
        continue;
      }
      const isDropped = part.declared ? !aroundOwned.has(path) : last.has(path) && !owned.some((set) => set.has(path));
      if (isDropped && path !== `${STEP}f:metadata`) continue;
      kept.push([step, visit(part.value, part.schema, path)]);
    }
    // The real server leaves a null, even where a CRD's schema then refuses it.
    return kept.length > 0 ? assemble(value, kept) : null;
  };
  return visit(object, schema, '');
}
