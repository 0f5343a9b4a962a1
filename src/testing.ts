export {
  eventually,
  ManualClock,
  startControlPlane,
  startFaultProxy,
  type ControlPlane,
  type ControlPlaneOptions,
  type EventuallyOptions,
  type Fault,
  type FaultProxy,
  type FaultProxyOptions,
  type ProxiedRequest,
  type RequestMatch,
} from '@keelson/testing';
