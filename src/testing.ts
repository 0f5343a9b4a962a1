export {
  eventually,
  ManualClock,
  startControlPlane,
  type ControlPlane,
  type ControlPlaneOptions,
  type EventuallyOptions,
} from '@keelson/testing';
