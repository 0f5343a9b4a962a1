import type { Logger } from '@keelson/injection';
import { formatKey } from '@keelson/kube';
import { EXISTENCE } from './contested.js';
import { managersOf } from './managers.js';
import type { Evidence } from './suspect.js';

const ADVICE = {
  self: 'A key keeps waking itself, and is slowed down. Write only what differs, and no time or random value',
  fight:
    'Another writer and this key keep undoing each other, and the key is slowed down. Leave the fields to one of them',
  existence:
    'Another writer and this key keep creating and deleting an object, and the key is slowed down. ' +
    'The garbage collector does that if the owner is gone and its cache is stale',
};

/** Our own write takes the fields over, so only a read made while the key is held back can show whose they were. */
export async function otherManager({ type, paths, write, other }: Evidence): Promise<string | undefined> {
  const known = other();
  if (known || type === 'self') return known?.manager;
  const live = await write.sender.readMetadata(write).catch(() => undefined);
  if (!live) return undefined;
  const candidates = paths[0] === EXISTENCE ? [] : managersOf(live, paths);
  const owner = candidates.find((manager) => manager !== write.sender.manager) ?? candidates[0];
  if (owner) return owner;
  // Nobody owns a field that was removed. With only one other writer on record, that is the best guess.
  const others = new Set(live.managedFields?.filter((entry) => !entry.subresource).map(({ manager }) => manager));
  others.delete(write.sender.manager);
  return others.size === 1 ? [...others][0] : undefined;
}

export function warn(log: Logger, key: string, evidence: Evidence, manager: string | undefined): void {
  const { type, object, paths } = evidence;
  const other = evidence.other();
  log.warn(ADVICE[type === 'fight' && paths[0] === EXISTENCE ? 'existence' : type], {
    key,
    object: `${object.kind} ${formatKey(object)}`,
    paths,
    ...(manager && { manager }),
    ...(other && { otherController: other.controller, otherKey: other.key }),
  });
}
