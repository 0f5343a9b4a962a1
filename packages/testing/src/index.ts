export { clusterCommand } from './cluster-command.js';
export { startControlPlane, type ControlPlane, type ControlPlaneOptions } from './control-plane/control-plane.js';
export { devCommand, type DevTools } from './dev-command.js';
export { eventually, type EventuallyOptions } from './eventually.js';
export {
  startFaultProxy,
  type Fault,
  type FaultProxy,
  type FaultProxyOptions,
  type ProxiedRequest,
  type RequestMatch,
} from './faults/index.js';
export { ManualClock } from './manual-clock.js';
