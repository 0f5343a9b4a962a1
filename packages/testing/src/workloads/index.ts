export { remove, WORKLOADS, type Action } from './actions.js';
export type { PodBehavior } from './kubelet.js';
export { WORKLOAD_KINDS, workloadActions, type WorkloadOptions } from './plan.js';
export { startWorkloads, type RunningWorkloads } from './start-workloads.js';
