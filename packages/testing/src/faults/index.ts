export { startFaultProxy, type FaultProxy, type FaultProxyOptions } from './fault-proxy.js';
export type { Fault, ProxiedRequest, RequestMatch } from './fault.js';
