export { genCommand } from './gen-command.js';
export { buildCommand } from './build-command.js';
export { bundle, type BundleOptions } from './bundle.js';
export { manifestsCommand } from './manifests/command.js';
export { initCommand, type InitOptions } from './init/command.js';
export { loadParts } from './load-parts.js';
