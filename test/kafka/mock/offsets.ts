import { dial } from '../../../packages/kafka/src/kafka/platformatic.js';

/** The group's offset in each partition, or -1, read on a connection of its own. */
export async function offsetsOf(servers: string, topic: string, group: string): Promise<number[]> {
  const session = await dial(servers.split(','), {}, new AbortController().signal);
  try {
    const partitions = await session.partitionsOf(topic);
    const offsets = await session.committedOffsets(group, topic, partitions);
    return partitions.map((partition) => Number(offsets.get(partition)));
  } finally {
    await session.close();
  }
}
