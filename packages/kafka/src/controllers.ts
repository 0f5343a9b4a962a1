import { provide, token, type Part } from '@keelson/injection';
import { AggregatedRole, fromFlags, localNamespace } from '@keelson/runtime';
import { brokers, checkedReceivers, checksDataPlane } from './broker/index.js';
import { configNamespace } from './config/index.js';
import { contractKeeper } from './contract/index.js';
import { volumeGeneration } from './data-plane/index.js';
import { triggerController } from './trigger/index.js';

/** Knative's components label a role so, to let controllers read their kinds' addresses. */
const addressables = provide(token<void>('addressable roles'), {
  value: undefined,
  declares: [new AggregatedRole({ 'duck.knative.dev/addressable': 'true' })],
});

/** All that `keelson-kafka` runs. With `--no-data-plane-check` it neither reads pods nor has the right to. */
export const kafkaControllers: Part = [
  brokers,
  triggerController,
  contractKeeper,
  addressables,
  localNamespace(configNamespace),
  fromFlags({ checksDataPlane }, (given) => (given.checksDataPlane ? [checkedReceivers, volumeGeneration] : [])),
];
