import { clock, token, type Token } from '@keelson/injection';
import type { KafkaAdmin } from './admin.js';
import { dial, loadClient } from './platformatic.js';
import { Pool } from './pool.js';
import { adminOn } from './pooled-admin.js';

const kafkaPool = token('kafkaPool', {
  inject: { clock },
  create: (dependencies): Pool => new Pool(dial, dependencies.clock),
  // So that too old a Node stops the program, rather than fail each Broker.
  start: async () => void (await loadClient()),
  stop: (pool) => pool.close(),
});

export const kafkaAdmin: Token<KafkaAdmin> = token('kafkaAdmin', {
  inject: { pool: kafkaPool },
  create: ({ pool }) => adminOn(pool),
});
