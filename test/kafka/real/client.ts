import { Admin, Consumer, Producer } from '@platformatic/kafka';
import { eventually } from '@keelson/testing';

/** What a Kafka cluster's other users do and see, through connections of their own. */
export function clientOf(server: string) {
  const options = { clientId: 'test', bootstrapBrokers: [server], autocreateTopics: false };
  const using = async (client, work) => await work(client).finally(() => client.close());
  const admin = (work) => using(new Admin(options), work);
  const describe = (topic) => admin(async (one) => (await one.metadata({ topics: [topic] })).topics.get(topic));
  const awaitPartitions = (topic, count) =>
    eventually(async () => {
      if ((await describe(topic)).partitionsCount !== count) throw new Error(`${topic} lacks partitions.`);
    });
  return {
    admin,
    describe,
    topics: () => admin((one) => one.listTopics()),
    groups: () => admin(async (one) => [...(await one.listGroups()).keys()]),
    async addTopic(topic, partitions = 2) {
      await admin((one) => one.createTopics({ topics: [topic], partitions, replicas: 1 }));
      await awaitPartitions(topic, partitions);
    },
    async growTo(name, count) {
      await admin((one) => one.createPartitions({ topics: [{ name, count, assignments: null }] }));
      await awaitPartitions(name, count);
    },
    produce: (topic, partition, length) =>
      using(new Producer(options), (producer) =>
        producer.send({ messages: Array.from({ length }, () => ({ topic, partition, value: Buffer.from('event') })) }),
      ),
    /** The group's committed offsets, in the order of the partitions. */
    offsets: (group) =>
      admin(async (one) => {
        const [{ topics }] = await one.listConsumerGroupOffsets({ groups: [group] });
        const partitions = topics
          .flatMap((topic) => topic.partitions)
          .toSorted((a, b) => a.partitionIndex - b.partitionIndex);
        return partitions.map(({ committedOffset }) => Number(committedOffset));
      }),
    /** Makes the group have a member, which commits nothing, until the returned function is called. */
    async join(groupId, topic) {
      const consumer = new Consumer({ ...options, groupId });
      consumer.topics.track(topic);
      await consumer.joinGroup({});
      return () => consumer.close(true);
    },
  };
}
