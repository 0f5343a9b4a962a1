import { readSlot, text, type Layout } from './layout.js';
import type { Plan } from './plan.js';
import { standInId } from './record.js';
import type { Stripped } from './strip.js';

/**
 * The API server refuses a mount without its volume, and the user's mounts are not ours to remove. So a volume of ours
 * that is going, and that the user mounts, becomes an empty one. Call it last: it gives way to every binding.
 */
export function addStandIns(plan: Plan, { targets }: Layout, now: Stripped, before: Stripped | undefined): void {
  const entries = [...now.claims.values(), ...(before?.claims.values() ?? [])].flat();
  const going = new Set(entries.flatMap((entry) => (entry[0] === 'volume' && plan.isFree(entry) ? [entry[1]] : [])));
  if (going.size === 0) return;
  const mounted = targets.flatMap(({ mount }) => readSlot(now.original, mount)).map((item) => text(item['name']));
  const names = [...going].filter((name) => mounted.includes(name)).sort();
  if (names.length > 0) plan.add(standInId, { volumes: names.map((name) => ({ name, emptyDir: {} })) });
}
