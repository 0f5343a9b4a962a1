import type { KafkaAdmin } from './admin.js';
import { initializeOffsets, unreadEvents } from './offsets.js';
import type { Pool } from './pool.js';

export const adminOn = (pool: Pool): KafkaAdmin => ({
  async checkTopic(cluster, topic, signal) {
    await pool.use(cluster, signal, (session) => session.partitionsOf(topic));
  },
  createTopic: (cluster, topic, signal) => pool.use(cluster, signal, (session) => session.createTopic(topic)),
  deleteTopic: (cluster, { name, id }, signal) =>
    pool.use(cluster, signal, async (session, over) => {
      const present = await session.topicId(name);
      over.throwIfAborted();
      if (present === id) await session.deleteTopic(name);
      return present === id || present === undefined;
    }),
  initializeOffsets: (cluster, topic, group, signal) =>
    pool.use(cluster, signal, (session, over) => initializeOffsets(session, topic, group, over)),
  deleteGroup: (cluster, group, signal) =>
    pool.use(cluster, signal, async (session, over) => {
      const unread = await unreadEvents(session, group);
      over.throwIfAborted();
      if (unread === 0) await session.deleteGroup(group);
      return unread;
    }),
});
