import { isRecord } from '@keelson/kube';
import { expand, getIn, isBlank, setIn, type Path } from './path.js';
import type { WorkloadShape } from './shape.js';

/** One item of a list. An annotation is the item `{ name, value }`. */
export type Item = Readonly<Record<string, unknown>>;

export type SlotType = 'env' | 'mount' | 'volume' | 'annotation' | 'sidecar' | 'nativeSidecar';

/** A list or map that bindings add to. */
export interface Slot {
  readonly type: SlotType;
  /** The key of its container. Empty for what belongs to the whole pod. */
  readonly container: string;
  /** Leads to the container, and `field` leads on from there. */
  readonly base: Path;
  readonly field: Path;
}

export interface Target {
  /** The container's name, or `#n` for the nth that has none of its own. */
  readonly key: string;
  /** Absent if the shape gives containers no names. */
  readonly name: string | undefined;
  readonly init: boolean;
  readonly env: Slot;
  readonly mount: Slot;
}

export interface Layout {
  /** The user's containers. */
  readonly targets: readonly Target[];
  /** Those inside containers come first, since writing a sidecar moves the containers. */
  readonly slots: readonly Slot[];
}

/** The empty values that stood where bindings have written, by place. */
export type Blanks = Readonly<Record<string, unknown>>;

export function podSlot(type: SlotType, field: Path): Slot {
  return { type, container: '', base: [], field };
}

export function layoutOf(workload: unknown, shape: WorkloadShape, sidecars?: ReadonlySet<string>): Layout {
  const targets: Target[] = [];
  let unnamed = 0;
  for (const { path, name: namePath, env, volumeMounts, init = false } of shape.containers) {
    for (const base of expand(workload, path)) {
      const container = getIn(workload, base);
      if (!isRecord(container)) continue;
      const name = namePath && text(getIn(container, namePath));
      if (name && sidecars?.has(name)) continue;
      const key = name && !targets.some((other) => other.key === name) ? name : `#${unnamed++}`;
      const slot = (type: SlotType, field: Path): Slot => ({ type, container: key, base, field });
      targets.push({ key, name, init, env: slot('env', env), mount: slot('mount', volumeMounts) });
    }
  }
  const slots = targets.flatMap(({ env, mount }) => [env, mount]);
  slots.push(podSlot('volume', shape.volumes), podSlot('annotation', shape.annotations));
  if (shape.sidecars) slots.push(podSlot('sidecar', shape.sidecars));
  if (shape.nativeSidecars) slots.push(podSlot('nativeSidecar', shape.nativeSidecars));
  return { targets, slots };
}

export function text(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

/** What no two items of a slot may share. */
export function keyOf(type: SlotType, item: Item): string {
  return type === 'mount' ? text(item['mountPath']).replace(/(.)\/+$/, '$1') : text(item['name']);
}

/** Whether the slot holds what it should, or else can be made without overwriting anything. */
export function isUsable(workload: unknown, { type, base, field }: Slot): boolean {
  let node = getIn(workload, base);
  for (const step of field) {
    if (!isRecord(node)) return false;
    node = getIn(node, [step]);
    if (node === undefined || node === null) return true;
  }
  return type === 'annotation' ? isRecord(node) : Array.isArray(node) && node.every(isRecord);
}

export function readSlot(workload: unknown, { type, base, field }: Slot): readonly Item[] {
  const value = getIn(getIn(workload, base), field);
  if (type !== 'annotation') return Array.isArray(value) ? value.filter(isRecord) : [];
  return isRecord(value) ? Object.entries(value).map(([name, content]) => ({ name, value: content })) : [];
}

/** Writing no items removes the slot and the objects that only it filled, back to what `blanks` remembers. */
export function writeSlot(workload: unknown, slot: Slot, items: readonly Item[], blanks: Blanks = {}): unknown {
  const { type, base, field } = slot;
  if (items.length > 0) {
    const value =
      type === 'annotation' ? Object.fromEntries(items.map((item) => [item['name'], item['value']])) : items;
    return setIn(workload, [...base, ...field], value);
  }
  for (let depth = field.length; ; depth--) {
    const path = [...base, ...field.slice(0, depth)];
    workload = setIn(workload, path, blanks[placeOf(slot, depth)]);
    if (depth <= 1 || !isBlank(getIn(workload, path.slice(0, -1)))) return workload;
  }
}

/** The empty values that writing to these slots would replace. */
export function blanksOf(workload: unknown, slots: readonly Slot[]): Blanks {
  const blanks: Record<string, unknown> = {};
  for (const slot of slots) {
    let node = getIn(workload, slot.base);
    for (const [index, step] of slot.field.entries()) {
      node = getIn(node, [step]);
      if (isBlank(node)) blanks[placeOf(slot, index + 1)] = node;
    }
  }
  return blanks;
}

function placeOf({ container, field }: Slot, depth: number): string {
  return `${container}.${field.slice(0, depth).join('.')}`;
}
