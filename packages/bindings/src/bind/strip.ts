import { claimsOf, inventoryOf, locate, placeIn, recover, type Claims } from './claims.js';
import { placeOf, type BindingRecord, type Entry } from './format.js';
import { layoutOf, podSlot, readSlot, writeSlot, type Item, type Slot } from './layout.js';
import { ledgerAnnotation, recordAnnotation, type Stored } from './record.js';

export const ledgerSlot = podSlot('annotation', ['metadata', 'annotations']);

/** One of our entries as a workload had it. */
export interface Found {
  readonly item: Item;
  readonly slot: Slot;
  /** The digest of what we wrote there. */
  readonly digest: string;
  /** How many of the user's items came before it. */
  readonly after: number;
}

/** A workload taken apart into what is the user's and what is ours. */
export interface Stripped extends Stored {
  readonly original: unknown;
  readonly claims: Claims;
  /** By the entry's place. */
  readonly found: ReadonlyMap<string, Found>;
}

export function strip(workload: unknown, stored: Stored, before?: Stripped): Stripped {
  const { shape, ledger } = stored;
  const found = new Map<string, Found>();
  const record = stored.record ?? lostRecord(workload, stored, before);
  if (!record) return { ...stored, original: workload, claims: new Map(), found };

  const entries = Object.values(record.bindings).flat();
  const layout = layoutOf(
    workload,
    shape,
    new Set(entries.flatMap(([type, key]) => (type === 'sidecar' ? [key] : []))),
  );
  const inventory = inventoryOf(workload, layout);
  const claims = claimsOf(record, layout, inventory);
  const ours = new Map<string, Entry>();
  for (const entry of [...claims.values()].flat()) {
    const place = locate(entry, inventory);
    if (place !== undefined && (place === placeOf(entry) || !ours.has(place))) ours.set(place, entry);
  }

  let original = workload;
  const remove = (slot: Slot, isOurs: (item: Item, after: number) => boolean): void => {
    const items = readSlot(original, slot);
    const rest: Item[] = [];
    for (const item of items) if (!isOurs(item, rest.length)) rest.push(item);
    if (rest.length < items.length) original = writeSlot(original, slot, rest, ledger?.blanks);
  };
  remove(ledgerSlot, (item) => item['name'] === ledgerAnnotation);
  for (const slot of layout.slots) {
    remove(slot, (item, after) => {
      const entry = ours.get(placeIn(slot, item));
      if (!entry || found.has(placeOf(entry))) return slot.type === 'annotation' && item['name'] === recordAnnotation;
      found.set(placeOf(entry), { item, slot, digest: entry[2], after });
      return true;
    });
  }
  return { ...stored, original, claims, found };
}

/** `kubectl apply` drops all annotations of a template when the manifest loses its last one, and leaves our entries. */
function lostRecord(workload: unknown, { ledger, shape }: Stored, before?: Stripped): BindingRecord | undefined {
  const record = before?.record ?? ledger ?? before?.ledger;
  return record && recover(record, inventoryOf(workload, layoutOf(workload, shape)), before?.found);
}
