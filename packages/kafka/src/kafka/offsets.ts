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

/** How many events Kafka still holds beyond the group's offsets. A partition without an offset is all unread. */
export async function unreadEvents(session: Session, group: string): Promise<number> {
  let unread = 0;
  for (const topic of await session.topicsOf(group)) {
    // Kafka drops the offsets of a deleted topic a moment after the topic.
    if ((await session.topicId(topic)) === undefined) continue;
    const partitions = await session.partitionsOf(topic);
    const committed = await session.committedOffsets(group, topic, partitions);
    const starts = await session.startOffsets(topic, partitions);
    for (const [partition, end] of await session.endOffsets(topic, partitions)) {
      const next = Math.max(Number(committed.get(partition) ?? 0), Number(starts.get(partition) ?? 0));
      unread += Math.max(0, Number(end) - next);
    }
  }
  return unread;
}

const lacking = (partitions: number[], offsets: Offsets): number[] =>
  partitions.filter((partition) => (offsets.get(partition) ?? -1n) < 0n);
