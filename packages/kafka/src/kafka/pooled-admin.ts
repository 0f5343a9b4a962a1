import type { KafkaAdmin } from './admin.js';
import { initializeOffsets } from './offsets.js';
import type { Pool } from './pool.js';

export const adminOn = (pool: Pool): KafkaAdmin => ({
  async checkTopic(cluster, topic, signal) {
    await pool.use(cluster, signal, (session) => session.partitionsOf(topic));
  },
  createTopic: (cluster, topic, signal) => pool.use(cluster, signal, (session) => session.createTopic(topic)),
  deleteTopic: (cluster, topic, signal) => pool.use(cluster, signal, (session) => session.deleteTopic(topic)),
  initializeOffsets: (cluster, topic, group, signal) =>
    pool.use(cluster, signal, (session, over) => initializeOffsets(session, topic, group, over)),
  deleteGroup: (cluster, group, signal) => pool.use(cluster, signal, (session) => session.deleteGroup(group)),
});
