export { KafkaError, type KafkaCluster } from './admin.js';
export { kafkaAdmin } from './token.js';
export { kafka } from './for-run.js';
