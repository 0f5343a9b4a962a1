import { KeelsonError } from '@keelson/kube';
import type { Admin } from '@platformatic/kafka';
import { KafkaError } from './admin.js';
import { explain, hasKafkaError } from './failures.js';
import type { Dial, Offsets, Session } from './session.js';

const OPTIONS = {
  clientId: 'keelson-kafka',
  autocreateTopics: false,
  connectTimeout: 5000,
  // The client nests its retries, and the reconcilers have their own.
  retries: 1,
  retryDelay: 200,
};
const [END_OF_LOG, START_OF_LOG] = [-1n, -2n];

export function checkNode(version: string): void {
  const [major = 0, minor = 0] = version.split('.').map(Number);
  if (major > 24 || (major === 24 && minor >= 6) || (major === 22 && minor >= 22)) return;
  throw new KeelsonError(
    `The Kafka client needs Node 22.22, or 24.6 or later, and this is Node ${version}. Run keelson-kafka on one of those.`,
  );
}

/** Loaded late, so that all else in the program, such as `--help`, works on an older Node. */
export async function loadClient(): Promise<typeof Admin> {
  checkNode(process.versions.node);
  return (await import('@platformatic/kafka')).Admin;
}

export const dial: Dial = async (servers, security, signal) => {
  const Client = await loadClient();
  signal.throwIfAborted();
  // Given a list, the client starts from its top for every request, and one silent server would slow them all.
  const clients = servers.map((server) => new Client({ ...OPTIONS, ...security, bootstrapBrokers: [server] }));
  let first: Admin | undefined;
  const closeOthers = (): void => {
    for (const client of clients) if (client !== first) void close(client);
  };
  signal.addEventListener('abort', closeOthers);
  try {
    first = await Promise.any(clients.map((client) => client.metadata({ topics: [] }).then(() => client)));
    return sessionOn(first, servers);
  } catch (error) {
    throw explain(error, servers, 'describe the cluster');
  } finally {
    closeOthers();
  }
};

// Nothing can be done about a failure to close.
const close = (client: Admin): Promise<void> => client.close().catch(() => {});

function sessionOn(client: Admin, servers: readonly string[]): Session {
  /** For `catch`: the named answers of Kafka count as success. */
  const tolerate =
    (action: string, ...harmless: string[]) =>
    (error: unknown): undefined => {
      if (!hasKafkaError(error, ...harmless)) throw explain(error, servers, action);
    };
  const failed =
    (action: string) =>
    (error: unknown): never => {
      throw explain(error, servers, action);
    };

  /** Nothing if there is no such topic. The client leaves internal topics out, so those have no partitions. */
  async function describe(topic: string): Promise<{ id: string; partitionsCount: number } | undefined> {
    try {
      const { topics } = await client.metadata({ topics: [topic], forceUpdate: true });
      return topics.get(topic) ?? { id: '', partitionsCount: 0 };
    } catch (error) {
      // The client keeps no code for this one.
      if (error instanceof Error && error.message.startsWith('Unknown topic')) return undefined;
      throw explain(error, servers, `describe topic "${topic}"`);
    }
  }

  const offsetsAt =
    (timestamp: bigint) =>
    async (name: string, indexes: number[]): Promise<Offsets> => {
      const partitions = indexes.map((partitionIndex) => ({ partitionIndex, timestamp }));
      const topics = await client
        .listOffsets({ topics: [{ name, partitions }] })
        .catch(failed(`list the offsets of topic "${name}"`));
      return new Map(topics.flatMap((topic) => topic.partitions).map((one) => [one.partitionIndex, one.offset]));
    };

  return {
    async partitionsOf(topic) {
      const length = (await describe(topic))?.partitionsCount;
      if (length) return Array.from({ length }, (_, partition) => partition);
      if (length === undefined)
        throw new KafkaError('TopicNotFound', `Kafka has no topic "${topic}". Create it, or name another.`);
      throw new KafkaError('InvalidTopic', `Topic "${topic}" is internal to Kafka or has no partitions. Name another.`);
    },

    topicId: async (topic) => (await describe(topic))?.id,

    async createTopic({ name, partitions, replicationFactor: replicas, config = {} }) {
      const configs = Object.entries(config).map(([setting, value]) => ({ name: setting, value }));
      const created = await client
        .createTopics({ topics: [name], partitions, replicas, configs })
        .catch(tolerate(`create topic "${name}"`, 'TOPIC_ALREADY_EXISTS'));
      return created?.[0]?.id;
    },

    async deleteTopic(topic) {
      await client
        .deleteTopics({ topics: [topic] })
        .catch(tolerate(`delete topic "${topic}"`, 'UNKNOWN_TOPIC_OR_PARTITION'));
    },

    startOffsets: offsetsAt(START_OF_LOG),
    endOffsets: offsetsAt(END_OF_LOG),

    async topicsOf(groupId) {
      const groups = await client
        .listConsumerGroupOffsets({ groups: [groupId] })
        .catch(failed(`read the offsets of group "${groupId}"`));
      return groups.flatMap(({ topics }) => topics.map(({ name }) => name));
    },

    async committedOffsets(groupId, name, partitionIndexes): Promise<Offsets> {
      const groups = await client
        .listConsumerGroupOffsets({ groups: [{ groupId, topics: [{ name, partitionIndexes }] }] })
        .catch(failed(`read the offsets of group "${groupId}"`));
      const partitions = groups.flatMap((group) => group.topics).flatMap((topic) => topic.partitions);
      return new Map(partitions.map((one) => [one.partitionIndex, one.committedOffset]));
    },

    async commit(groupId, name, offsets) {
      const partitionOffsets = [...offsets].map(([partition, offset]) => ({ partition, offset }));
      await client
        .alterConsumerGroupOffsets({ groupId, topics: [{ name, partitionOffsets }] })
        .catch((error: unknown) => {
          const failure = explain(error, servers, `commit offsets for group "${groupId}"`);
          if (failure.reason !== 'KafkaRefused') throw failure;
          if (!hasKafkaError(error, 'UNKNOWN_MEMBER_ID')) throw new KafkaError('OffsetsNotCommitted', failure.message);
          throw new KafkaError('GroupNotEmpty', `${failure.message} The group has members, who must commit or leave.`);
        });
    },

    async deleteGroup(group) {
      await client.deleteGroups({ groups: [group] }).catch((error: unknown) => {
        if (hasKafkaError(error, 'NON_EMPTY_GROUP')) {
          throw new KafkaError('GroupNotEmpty', `Group "${group}" still has members. It can go once they have left.`);
        }
        tolerate(`delete group "${group}"`, 'GROUP_ID_NOT_FOUND', 'UNKNOWN_TOPIC_OR_PARTITION')(error);
      });
    },

    close: () => close(client),
  };
}
