import { KafkaError } from './admin.js';
import type { Offsets, Session } from './session.js';

/**
 * Gives the group an offset wherever it has none. Kafka has no conditional commit, but it refuses ours while the
 * group has members, so a dispatcher that joins between the read and the commit keeps its place.
 */
export async function initializeOffsets(
  session: Session,
  topic: string,
  group: string,
  signal: AbortSignal,
): Promise<void> {
  const expectNone = (partitions: number[], problem: string): void => {
    if (partitions.length === 0) return;
    const where = `group "${group}", topic "${topic}", partition ${partitions.join(', ')}`;
    throw new KafkaError('OffsetsNotCommitted', `Kafka ${problem} (${where}). Check the health of its brokers.`);
  };

  const partitions = await session.partitionsOf(topic);
  const committed = await session.committedOffsets(group, topic, partitions);
  // Silence about a partition is not proof that it has no offset.
  expectNone(
    partitions.filter((partition) => !committed.has(partition)),
    'did not say whether there is an offset',
  );
  const missing = lacking(partitions, committed);
  if (missing.length === 0) return;

  const ends = await session.endOffsets(topic, missing);
  expectNone(lacking(missing, ends), 'gave no end offset');
  // Once the caller has given up, what was read above may be stale.
  signal.throwIfAborted();
  await session.commit(group, topic, new Map([...ends].filter(([partition]) => missing.includes(partition))));
  expectNone(lacking(missing, await session.committedOffsets(group, topic, missing)), 'did not keep the offset');
}

const lacking = (partitions: number[], offsets: Offsets): number[] =>
  partitions.filter((partition) => (offsets.get(partition) ?? -1n) < 0n);
