import { expect, it } from 'vitest';
import { FakeKafka } from './fixtures/fake-kafka.js';
import { adminFor } from './for-run.js';

it.each(['checkTopic', 'createTopic', 'deleteTopic', 'initializeOffsets', 'deleteGroup'])(
  'sends no %s for a run whose Lease has expired, even before its signal says so',
  async (method) => {
    const fake = new FakeKafka();
    const assertMayWrite = () => {
      throw new Error('Lost the key');
    };
    const admin = adminFor({ assertMayWrite, park: (waiting) => waiting, signal: new AbortController().signal }, fake);
    await expect(admin[method]({ bootstrapServers: [] }, 'name')).rejects.toThrow('Lost the key');
    expect(fake.calls).toEqual([]);
  },
);
