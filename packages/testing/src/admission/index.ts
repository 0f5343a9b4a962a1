export type { Endpoint } from './replicas.js';
export { MemoryWebhooks } from './webhooks.js';
