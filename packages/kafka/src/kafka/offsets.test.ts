import { expect, it, vi } from 'vitest';
import { initializeOffsets } from './offsets.js';

const offsets = (...values) => new Map(values.map((value, partition) => [partition, BigInt(value)]));

function sessionWith(committed, overrides = {}) {
  return {
    partitionsOf: async () => [0, 1, 2],
    committedOffsets: async () => new Map(committed),
    endOffsets: async () => offsets(10, 11, 12),
    commit: vi.fn(async (_group, _topic, added) => added.forEach((offset, at) => committed.set(at, offset))),
    ...overrides,
  };
}
const run = (session, signal = new AbortController().signal) => initializeOffsets(session, 'topic', 'group', signal);

it('fills only the gaps, and takes 0 for an offset', async () => {
  const committed = offsets(0, -1, 7);
  const session = sessionWith(committed);
  await run(session);
  await run(session);
  expect(committed).toEqual(offsets(0, 11, 7));
  expect(session.commit).toHaveBeenCalledOnce();
});

it.each([
  ['is silent about a partition', offsets(-1, -1), {}, /did not say.*partition 2\)/],
  ['has no end for a partition', offsets(-1, -1, -1), { endOffsets: async () => offsets(1, -1) }, /partition 1, 2\)/],
])('commits nothing if Kafka %s', async (_, committed, overrides, message) => {
  const session = sessionWith(committed, overrides);
  await expect(run(session)).rejects.toThrow(message);
  expect(session.commit).not.toHaveBeenCalled();
});

it('fails if a commit did not stick', async () => {
  const session = sessionWith(offsets(1, -1, 1), { commit: async () => {} });
  await expect(run(session)).rejects.toMatchObject({ reason: 'OffsetsNotCommitted' });
});

it('does not commit after its caller has given up', async () => {
  const session = sessionWith(offsets(-1, -1, -1));
  await expect(run(session, AbortSignal.abort(new Error('late')))).rejects.toThrow('late');
  expect(session.commit).not.toHaveBeenCalled();
});
