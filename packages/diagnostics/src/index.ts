export { BoundWorkloads } from './explain/bound-workloads.js';
export type { Explanation } from './explain/model.js';
export { runObservers, type RunObservers } from './observers.js';
export { metrics, type Metrics } from './metrics/registry.js';

/** @internal */
export { Diagnostics } from './diagnostics.js';
/** @internal */
export { DEBUG_HEADER } from './explain/model.js';
/** @internal */
export { formatExplanation } from './explain/text.js';
