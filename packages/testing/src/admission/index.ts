export { MemoryWebhooks } from './webhooks.js';
