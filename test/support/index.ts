export { freePort } from '../../packages/testing/src/process/ports.js';
export { runBinary, startBinary, type BinaryOptions } from './binary.js';
export { bundled, repository } from './bundled.js';
export { startController, type ControllerOptions, type RunningController } from './controller.js';
export { freshNamespace } from './namespace.js';
export type { LogLine, Running } from './running.js';
export { scratchFolder } from './scratch.js';
