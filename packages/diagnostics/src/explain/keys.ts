import { clock } from '@keelson/injection';
import { journal } from '../journal/journal.js';
import { loopReports } from '../loops/loop-reports.js';
import { healthOf } from './health.js';
import { ownersIn, ownsAllKeys, refToKey, stalenessOf, type InspectedProgram } from './inspected-program.js';
import { HEALTHS, type KeyList } from './model.js';
import { wholeNumber } from './query.js';
import { Search, type Candidate } from './search.js';

const MAX_ROWS = 1000;
/** After this many keys the event loop gets a turn, since Leases and webhooks share it. */
const SLICE_KEYS = 1000;

type KeyMatch = Candidate & Pick<KeyList['keys'][number], 'owner' | 'uses'>;

/** What the search names comes before what only uses that. */
function inOrder(a: KeyMatch, b: KeyMatch): number {
  const byHealth = HEALTHS.indexOf(a.health) - HEALTHS.indexOf(b.health);
  return Number(!!a.uses) - Number(!!b.uses) || byHealth || (a.key === b.key ? 0 : a.key < b.key ? -1 : 1);
}

export async function listKeys(program: InspectedProgram, query: URLSearchParams): Promise<KeyList> {
  const time = program.container.get(clock);
  const offset = wholeNumber(query, 'offset', 0);
  const limit = Math.min(wholeNumber(query, 'limit', 100), MAX_ROWS);
  const search = new Search(query.get('search') ?? '', query.get('state'));
  const only = query.get('controller');
  const best: KeyMatch[] = [];
  // Done for each slice, so that no one sort is long: all but that slice is in order already.
  const narrow = (): void => void best.sort(inOrder).splice(offset + limit);
  // By UID, since two controllers can reconcile one object.
  const notReady = new Set<string | undefined>();
  let [seen, total, failing] = [0, 0, 0];
  for (const controller of program.container.get(journal).controllers) {
    if (only && controller.name !== only) continue;
    const ownerOf = ownersIn(program, controller);
    const loops = program.container.get(loopReports).of(controller.name);
    for (const key of controller.keys()) {
      const owner = ownerOf(key);
      const health = healthOf(controller, key, owner, loops.loopOf(key));
      const candidate = health && { controller, key, owner, ...health };
      const match = candidate && search.match(candidate);
      if (candidate && match) {
        best.push({ ...candidate, ...match });
        total++;
        if (candidate.health === 'failing') failing++;
        if (candidate.ready === false) notReady.add(controller.objectOf(key)?.metadata.uid);
      }
      if (++seen % SLICE_KEYS > 0) continue;
      narrow();
      await time.breathe();
    }
  }
  narrow();
  return {
    stale: stalenessOf(program),
    total,
    failing,
    notReady: notReady.size,
    ownsAll: ownsAllKeys(program),
    keys: best.slice(offset).map(({ controller, ready: _ready, ...row }) => ({
      ...row,
      controller: controller.name,
      object: refToKey(controller, row.key),
      lastRunAt: controller.status(row.key).lastRunAt,
    })),
  };
}
