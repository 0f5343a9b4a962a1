import { token, type Token } from '@keelson/injection';
import type { KafkaAdmin } from './admin.js';

export const kafkaAdmin: Token<KafkaAdmin> = token('kafkaAdmin');
