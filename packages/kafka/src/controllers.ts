import { provide, token, type Part } from '@keelson/injection';
import { AggregatedRole, fromFlags, localNamespace } from '@keelson/runtime';
import { brokers, checkedReceivers, checksDataPlane } from './broker/index.js';
import { configNamespace } from './config/index.js';
import { contractKeeper } from './contract/index.js';
import { trustBundleKeeper, volumeGeneration } from './data-plane/index.js';
import { oidcGrant, triggerController } from './trigger/index.js';

/** Knative's components label a role so, to let controllers read their kinds' addresses. */
const roles = provide(token<void>('Kafka roles'), {
  value: undefined,
  declares: [new AggregatedRole({ 'duck.knative.dev/addressable': 'true' }), oidcGrant],
});

/** All that `keelson-kafka` runs. With `--no-data-plane-check` it neither reads pods nor has the right to. */
export const kafkaControllers: Part = [
  brokers,
  triggerController,
  contractKeeper,
  trustBundleKeeper,
  roles,
  localNamespace(configNamespace),
  fromFlags({ checksDataPlane }, (given) => (given.checksDataPlane ? [checkedReceivers, volumeGeneration] : [])),
];
