import type { Part } from '@keelson/injection';
import { fromFlags } from '@keelson/runtime';
import { brokers, checkedReceivers, checksDataPlane } from './broker/index.js';
import { contractKeeper } from './contract/index.js';
import { volumeGeneration } from './data-plane/index.js';
import { triggerController } from './trigger/index.js';

/** All that `keelson-kafka` runs. With `--no-data-plane-check` it neither reads pods nor has the right to. */
export const kafkaControllers: Part = [
  brokers,
  triggerController,
  contractKeeper,
  fromFlags({ checksDataPlane }, (given) => (given.checksDataPlane ? [checkedReceivers, volumeGeneration] : [])),
];
