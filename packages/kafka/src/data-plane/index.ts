export { volumeGeneration } from './volume-generation.js';
export { trustBundleKeeper, trustBundles } from './trust-bundles.js';
