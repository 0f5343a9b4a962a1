import { existsSync } from 'node:fs';
import { nodeRequirements } from '../../../packages/testing/src/node/requirements.js';
import { findPrograms } from '../../../packages/testing/src/programs/find.js';
import { findHelm4, findKafka } from '../../../scripts/tools.js';
import { buildImages, keelsonImage } from './images.js';

/** Fetches and builds before any test's clock runs. With KEEP_IMAGES=1, as for editing a test, the last images stay. */
export default async function setup(): Promise<void> {
  nodeRequirements();
  await findPrograms({ controllerManager: true, node: true });
  findHelm4();
  findKafka();
  if (!process.env['KEEP_IMAGES'] || !existsSync(keelsonImage.archive)) await buildImages();
}
