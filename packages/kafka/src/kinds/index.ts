export { Broker, BROKER_CLASS, isKafkaBroker, STATUS_KEYS, type BrokerStatus } from './broker.js';
export type { DeadLetterStatus, DeliverySpec } from './delivery.js';
export { Trigger, type SubscriptionFilter, type TriggerStatus } from './trigger.js';
