import type { ControllerJournal } from '../journal/controller-journal.js';
import { conditionsOf, isOutdated } from './inspected-program.js';
import type { Health, KeyOwner, Loop } from './model.js';
import { deletionText, OUTDATED, topCondition } from './wording.js';

export interface KeyHealth {
  readonly health: Health;
  readonly message?: string | undefined;
  /** What the object's top condition says of its present generation. Absent if it has none. */
  readonly ready?: boolean | undefined;
}

/** How a key is, by its runs and by its object in the cache. Nothing, if the object is gone and no work is left. */
export function healthOf(
  controller: ControllerJournal,
  key: string,
  owner: KeyOwner,
  loop: Loop | undefined,
): KeyHealth | undefined {
  const object = controller.objectOf(key);
  const top = topCondition(conditionsOf(object));
  const outdated = !!object && isOutdated(object);
  const ready = top && top.status === 'True' && !outdated;
  const deletion = object?.metadata.deletionTimestamp && deletionText(object.metadata.finalizers ?? []);
  const { error, state, lastRunAt } = controller.status(key);
  // While no replica is known to own the key, this one's last run is the last known state.
  if (error !== undefined && (owner.self || !owner.replica)) {
    const gone = controller.cache && !object ? 'Deleted.' : deletion;
    return { health: 'failing', message: gone ? `${gone} ${error}` : error, ready };
  }
  if (controller.cache && !object) return undefined;
  if (loop) return { health: 'looping', message: `Keeps changing ${loop.paths.join(', ')}`, ready };
  if (deletion) return { health: 'deleting', message: deletion, ready };
  if (top && !ready) return { health: 'not-ready', message: outdated ? OUTDATED : top.message || top.reason, ready };
  if (top) return { health: 'ok', ready };
  if (!owner.self) return { health: 'elsewhere' };
  return { health: state !== 'idle' && lastRunAt === undefined ? 'pending' : 'ok' };
}
