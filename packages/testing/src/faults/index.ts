export { startFaultProxy, type FaultProxy, type FaultProxyOptions } from './fault-proxy.js';
export type { ProxiedRequest, ProxyFault, RequestMatch } from './fault.js';
