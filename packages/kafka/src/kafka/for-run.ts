import { runControl, token, type RunControl, type Token } from '@keelson/injection';
import type { KafkaAdmin } from './admin.js';
import { kafkaAdmin } from './token.js';

export function adminFor(run: RunControl, admin: KafkaAdmin): KafkaAdmin {
  const call = async <T>(send: (signal: AbortSignal) => Promise<T>): Promise<T> => {
    // A process that was suspended may not have noticed yet that its Lease has expired, so its signal says nothing.
    run.assertMayWrite();
    return await run.park(send(run.signal));
  };
  return {
    checkTopic: (cluster, topic) => call((signal) => admin.checkTopic(cluster, topic, signal)),
    createTopic: (cluster, topic) => call((signal) => admin.createTopic(cluster, topic, signal)),
    deleteTopic: (cluster, topic) => call((signal) => admin.deleteTopic(cluster, topic, signal)),
    initializeOffsets: (cluster, topic, group) =>
      call((signal) => admin.initializeOffsets(cluster, topic, group, signal)),
    deleteGroup: (cluster, group) => call((signal) => admin.deleteGroup(cluster, group, signal)),
  };
}

/** Kafka for one run. A call needs the run's key, ends with the run, and holds no worker. */
export const kafka: Token<KafkaAdmin> = token('Kafka for a run', {
  scope: 'run',
  inject: { run: runControl, admin: kafkaAdmin },
  create: ({ run, admin }) => adminFor(run, admin),
});
