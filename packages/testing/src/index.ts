export { startControlPlane, type ControlPlane, type ControlPlaneOptions } from './control-plane/control-plane.js';
export { eventually, type EventuallyOptions } from './eventually.js';
export {
  startFaultProxy,
  type FaultProxy,
  type FaultProxyOptions,
  type ProxiedRequest,
  type ProxyFault,
  type RequestMatch,
} from './faults/index.js';
export { buildImage, type ImageOptions } from './images/build-image.js';
export { startNode, type NodeOptions, type TestNode } from './node/node.js';
export { ManualClock } from './manual-clock.js';
export type { LocalProcess } from './process/sandbox.js';
export {
  simulate,
  SimulationError,
  type FaultKind,
  type Invariant,
  type OutsideOptions,
  type Scenario,
  type SimulatedState,
  type SimulateOptions,
  type SimulationCheck,
  type SimulationResult,
} from './simulation/index.js';
export {
  created,
  deleted,
  objectOf,
  runRow,
  updated,
  type ExpectedChange,
  type ExpectedEvent,
  type ExpectedRun,
  type InjectedFailure,
  type Row,
} from './table/index.js';
export {
  MemoryServer,
  NotModelledError,
  type Commit,
  type ContainerRequest,
  type Containers,
  type ExecRequest,
  type MemoryServerOptions,
} from './memory/index.js';
export { startWorkloads, type PodBehavior, type RunningWorkloads, type WorkloadOptions } from './workloads/index.js';
export { check, CheckError } from './check/check.js';
export type { CheckOptions, CheckProgress, CheckResult } from './check/options.js';
export { runCheck } from './check/run-check.js';

/** @internal */
export { freePort } from './process/ports.js';
/** @internal */
export { loggerTo } from './under-test.js';
