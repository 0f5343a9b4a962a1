// Puts the planned entries among the user's, changing as little as it can.
import { satisfies } from './compare.js';
import { placeOf } from './format.js';
import { readSlot, writeSlot, type Item, type Slot } from './layout.js';
import type { Placement } from './plan.js';
import type { Stripped } from './strip.js';

export interface History {
  readonly now: Stripped;
  readonly before: Stripped | undefined;
  /** Whether the kind's schema may drop fields. */
  readonly prunes: boolean;
}

export function assemble(slots: readonly Slot[], placements: readonly Placement[], history: History): unknown {
  let workload = history.now.original;
  for (const slot of slots) {
    if (!placements.some((placed) => placed.slot === slot)) continue;
    const ours = new Map<string, Placed>();
    for (const { entry, item, kept, slot: home } of placements) {
      if (home !== slot || !item) continue;
      const place = placeOf(entry);
      if (ours.has(place)) continue;
      ours.set(place, {
        item: kept ? item : choose(slot, place, item, entry[2], history),
        after: positionOf(slot, place, history),
      });
    }
    if (ours.size > 0) workload = writeSlot(workload, slot, merge(readSlot(workload, slot), [...ours.values()]));
  }
  return workload;
}

interface Placed {
  readonly item: Item;
  /** How many of the user's items come first. Absent for a new entry. */
  readonly after: number | undefined;
}

/** An entry that is still right stays as it is, with whatever the API server and other webhooks added. */
function choose({ type }: Slot, place: string, wanted: Item, digest: string, { now, before, prunes }: History): Item {
  const from = (side: Stripped | undefined, pruned: boolean): Item | undefined => {
    const found = side?.found.get(place);
    return found?.digest === digest && satisfies(type, found.item, wanted, pruned) ? found.item : undefined;
  };
  const whole = from(now, false) ?? from(before, false);
  if (whole || !prunes) return whole ?? wanted;
  // Only a stored object shows what pruning does. At admission the server is yet to prune what we write.
  return from(before, true) ?? from(now, true) ?? wanted;
}

function positionOf(slot: Slot, place: string, { now, before }: History): number | undefined {
  const { type } = slot;
  // `$(NAME)` expands only earlier variables, and an init container can use only earlier sidecars.
  if (type === 'env' || type === 'nativeSidecar') return 0;
  const found = now.found.get(place) ?? before?.found.get(place);
  if (found?.slot.type !== type) return undefined;
  // Containers start in order. A manifest that adds one rolls the pods anyway, so the old place saves nothing.
  if (type === 'sidecar' && before && !now.found.has(place) && hasNewItem(slot, now, before)) return undefined;
  return found.after;
}

function hasNewItem(slot: Slot, now: Stripped, before: Stripped): boolean {
  const known = new Set(readSlot(before.original, slot).map((item) => item['name']));
  return readSlot(now.original, slot).some((item) => !known.has(item['name']));
}

/** A new entry goes before the next of ours, so the order in which bindings arrived leaves no trace. */
function merge(users: readonly Item[], ours: readonly Placed[]): Item[] {
  const merged = [...users];
  let gap = users.length;
  const gaps: number[] = [];
  for (const { item, after } of ours.toReversed()) {
    gap = Math.min(after ?? gap, users.length);
    merged.splice(gap + gaps.filter((other) => other < gap).length, 0, item);
    gaps.push(gap);
  }
  return merged;
}
