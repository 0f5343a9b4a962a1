export { brokers } from './controller.js';
export { checkedReceivers, checksDataPlane, probeOrigin } from './receivers.js';
