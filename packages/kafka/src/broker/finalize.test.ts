import { expect, it } from 'vitest';
import { FakeKafka } from '../kafka/fixtures/fake-kafka.js';
import { finalize } from './finalize.js';
import { TOPIC_ID, TOPIC_ORIGIN } from './topic.js';

const broker = (uid, origin, deleted) => ({
  metadata: { uid, ...(deleted && { deletionTimestamp: '2026-01-01T00:00:00Z' }) },
  status: {
    annotations: { 'default.topic': 'shared', 'bootstrap.servers': 'a:1', [TOPIC_ORIGIN]: origin, [TOPIC_ID]: 'id-1' },
  },
});

it.each([
  { own: 'created', other: 'claimed', deleted: false, stays: false },
  { own: 'created', other: 'created', deleted: true, stays: false },
  { own: 'created', other: 'created', deleted: false, stays: true },
  { own: 'created', other: 'external', deleted: true, stays: true },
  { own: 'claimed', other: 'created', deleted: true, stays: true },
])(
  'a topic $own here and $other by another (deleted: $deleted) stays: $stays',
  async ({ own, other, deleted, stays }) => {
    const kafka = new FakeKafka();
    await kafka.createTopic({}, { name: 'shared' });
    const given = {
      kafka,
      contract: { removeResource() {} },
      brokers: { byIndex: () => [broker('b', other, deleted)] },
    };
    await finalize(broker('a', own, true), given, { conditions: { markFalse() {} }, events: { warning() {} } });
    expect(kafka.topics.has('shared')).toBe(stays);
  },
);

it("ends although Knative's controller recorded a name that no Secret can have", async () => {
  const stuck = { metadata: { uid: 'a' }, status: { annotations: { 'auth.secret.ref.name': 'shop/auth' } } };
  const given = { contract: { removeResource() {} }, secrets: { release: () => Promise.reject(new Error('No name')) } };
  await expect(finalize(stuck, given, { conditions: { markFalse() {} } })).resolves.toBeUndefined();
});
