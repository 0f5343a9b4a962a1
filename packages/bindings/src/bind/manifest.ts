// What the user's own manifest says, as far as the stored object shows it.
import { isRecord, jsonEqual } from '@keelson/kube';
import { keyOf, layoutOf, readSlot, text, type Item, type Slot } from './layout.js';
import { getIn } from './path.js';
import { parseJson } from './json.js';
import { ledgerAnnotation, recordAnnotation } from './record.js';
import type { WorkloadShape } from './shape.js';

export const lastAppliedPath = ['metadata', 'annotations', 'kubectl.kubernetes.io/last-applied-configuration'];

/** Returns the user's part of an item that the manifest declares. Applying it may have merged it with one of ours. */
export type Declared = (slot: Slot, item: Item) => Item | undefined;

/** A manifest that holds our record is an export or was rendered, and the record says what is ours in it. */
export function declaredIn(workload: unknown, shape: WorkloadShape): Declared {
  let sources: Declared[] | undefined;
  return (slot, item) => {
    sources ??= [...lastApplied(workload, shape), ...appliers(workload, shape)];
    for (const source of sources) {
      const own = source(slot, item);
      if (own) return own;
    }
    return undefined;
  };
}

function lastApplied(workload: unknown, shape: WorkloadShape): Declared[] {
  const source = text(getIn(workload, lastAppliedPath));
  if (!source || source.includes(recordAnnotation) || source.includes(ledgerAnnotation)) return [];
  const manifest = parseJson(source);
  const { slots } = layoutOf(manifest, shape);
  const declared: Declared = ({ type, container }, item) => {
    const slot = slots.find((other) => other.type === type && other.container === container);
    const own = slot && readSlot(manifest, slot).find((other) => keyOf(type, other) === keyOf(type, item));
    // The annotation outlives an entry that was removed by hand, so it counts only while the workload agrees.
    return own && agrees(item, own) ? own : undefined;
  };
  return [declared];
}

/** Lists are merged and numbers respelt, so only what is text can be compared. */
function agrees(actual: unknown, declared: unknown): boolean {
  if (isRecord(declared)) {
    const fields = Object.entries(declared).filter(([key]) => key !== 'resources');
    return isRecord(actual) && fields.every(([key, value]) => agrees(actual[key], value));
  }
  return typeof declared !== 'string' || jsonEqual(actual ?? '', declared);
}

function appliers(workload: unknown, shape: WorkloadShape): Declared[] {
  const managers = getIn(workload, ['metadata', 'managedFields']);
  // A CRD may prune the record, and leave only the ledger.
  const signatures = [
    [...shape.annotations, recordAnnotation],
    ['metadata', 'annotations', ledgerAnnotation],
  ].map((path) => path.map((step) => `f:${step}`));
  return (Array.isArray(managers) ? managers : []).filter(isRecord).flatMap((manager): Declared[] => {
    const { operation, fieldsV1: fields } = manager;
    // Helm 3 patches, and so owns only the fields that it changed. Any other patch is an edit by hand.
    if (operation !== 'Apply' && manager['manager'] !== 'helm') return [];
    if (signatures.some((path) => getIn(fields, path))) return [];
    const declared: Declared = (slot, item) => {
      const owned = ownedIn(fields, workload, slot, item);
      if (!isRecord(owned)) return undefined;
      return operation === 'Apply' ? (ownedPart(item, owned) as Item) : item;
    };
    return [declared];
  });
}

/** A node without children stands for the whole value. */
function ownedPart(value: unknown, owned: unknown): unknown {
  const children = Object.entries(isRecord(owned) ? owned : {}).filter(([key]) => /^[fk]:/.test(key));
  if (children.length === 0) return value;
  if (Array.isArray(value)) {
    const keyed = children.map(([key, child]) => [parseJson(key.slice(2)), child]);
    return value.flatMap((item) => {
      const match = keyed.find(
        ([key]) => isRecord(key) && Object.keys(key).every((name) => getIn(item, [name]) === key[name]),
      );
      return match ? [ownedPart(item, match[1])] : [];
    });
  }
  if (!isRecord(value)) return value;
  const fields = children.map(([key, child]) => [key.slice(2), ownedPart(getIn(value, [key.slice(2)]), child)]);
  return Object.fromEntries(fields.filter(([, field]) => field !== undefined));
}

/** The node of a manager's fields for one item. The API server names list items by their keys, not by position. */
function ownedIn(fields: unknown, workload: unknown, { type, base, field }: Slot, item: Item): unknown {
  const keyed = (key: string, value: unknown): string => `k:${JSON.stringify({ [key]: value })}`;
  const path = [...base, ...field];
  const steps = path.map((step, at) =>
    typeof step === 'string' ? `f:${step}` : keyed('name', getIn(workload, [...path.slice(0, at + 1), 'name'])),
  );
  const key = type === 'mount' ? 'mountPath' : 'name';
  return getIn(fields, [...steps, type === 'annotation' ? `f:${text(item[key])}` : keyed(key, item[key])]);
}
