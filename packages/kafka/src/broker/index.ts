export { brokers } from './controller.js';
export { checkedReceivers, checksDataPlane, probeOrigins } from './receivers.js';
