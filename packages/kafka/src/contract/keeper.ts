import { runControl, token, type Provision, type Token } from '@keelson/injection';
import { ConfigMap } from '@keelson/kube/kinds';
import { syncController } from '@keelson/reconciler';
import { lister } from '@keelson/tracker';
import { configNamespace, settings } from '../config/index.js';
import { ceilingKey, ceilingOf, contractKey } from './generation.js';
import { versions } from './version.js';
import { contractWriter } from './writer.js';

const maps = lister(ConfigMap, { namespace: configNamespace });

/** A tracked read of the stored contract's generation. There is none while the contract is missing or corrupt. */
export const contractGeneration: Token<() => bigint | undefined> = token('contract generation', {
  scope: 'run',
  inject: { maps, versions, settings },
  create: (given) => (): bigint | undefined => {
    const map = given.maps.get(contractKey(given.settings));
    const { damaged, generation } = given.versions.of(map);
    return map && !damaged ? generation : undefined;
  },
});

/** Keeps a readable contract in place even with no Broker, since the data plane's pods cannot start without one. */
export const contractKeeper: Provision = syncController({
  name: 'contract',
  inject: { run: runControl, generation: contractGeneration, writer: contractWriter, maps, versions, settings },
  async sync(given) {
    const generation = given.generation();
    const ceiling = ceilingOf(given.maps.get(ceilingKey(given.settings)));
    if (generation !== undefined && generation >= given.versions.highest && generation <= ceiling) return;
    await given.run.park(given.writer.submit(given.run));
  },
});
