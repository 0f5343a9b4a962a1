export {
  Broker,
  BROKER_CLASS,
  FINALIZE_RETRIES,
  isKafkaBroker,
  secretNamespaceOf,
  serversOf,
  STATUS_KEYS,
} from './broker.js';
export type { DeadLetterStatus, DeliverySpec } from './delivery.js';
export { Trigger, type SubscriptionFilter } from './trigger.js';
export { EventPolicy, type EventPolicyTarget } from './event-policy.js';
