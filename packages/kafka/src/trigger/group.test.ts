import { expect, it } from 'vitest';
import { FakeKafka } from '../kafka/fixtures/fake-kafka.js';
import { deleteGroup, nameGroup } from './group.js';
import { GROUP_CLAIM, GROUP_ID } from './needs.js';

const context = { conditions: { markUnknown() {} }, events: { warning() {} } };
const trigger = (uid, annotations, metadata = {}) => ({ metadata: { uid, ...metadata }, status: { annotations } });
const among = (...others) => ({
  triggers: { byIndex: () => others },
  kafkaFeatures: { consumerGroupTemplate: 'shared' },
  kafka: new FakeKafka(),
});

it('uses a group only once its claim, and then the choice, have been stored', () => {
  const one = trigger('uid-1');
  const steps = [1, 2, 3].map(() => [nameGroup(one, among(), context), one.status.annotations]);
  expect(steps).toEqual([
    [undefined, { [GROUP_CLAIM]: 'shared' }],
    [undefined, { [GROUP_ID]: 'shared' }],
    ['shared', { [GROUP_ID]: 'shared' }],
  ]);
});

it.each([
  { other: 'only claims it', key: GROUP_CLAIM, metadata: {}, calls: 1 },
  { other: 'is being deleted too', key: GROUP_ID, metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' }, calls: 1 },
  { other: 'uses it', key: GROUP_ID, metadata: {}, calls: 0 },
])('deletes a group $calls times if another Trigger $other', async ({ key, metadata, calls }) => {
  const given = among(trigger('uid-2', { [key]: 'shared' }, metadata));
  await deleteGroup(trigger('uid-1', { [GROUP_ID]: 'shared', 'bootstrap.servers': 'a:1' }), undefined, given, context);
  expect(given.kafka.callsTo({ method: 'deleteGroup' })).toHaveLength(calls);
});
