export { KafkaError, type KafkaAdmin, type KafkaCluster, type KafkaReason, type TopicSpec } from './admin.js';
export { kafkaAdmin } from './token.js';
export { kafka } from './for-run.js';
