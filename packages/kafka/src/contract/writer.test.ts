import { ManualClock } from '@keelson/testing';
import { expect, it } from 'vitest';
import { ContractWriter } from './writer.js';

const run = { assertMayWrite() {} };
const removal = (uid) => ({ type: 'removeEgress', uid });

function setUp(beforeCommit = () => {}) {
  const clock = new ManualClock();
  const batches = [];
  const commit = async (changes, _signal, beforeWrite) => {
    beforeCommit();
    beforeWrite();
    batches.push(changes.map(({ uid }) => uid));
  };
  return { clock, batches, writer: new ContractWriter({ commit }, clock, () => 0.5) };
}

it('writes a lone change without waiting for any timer', async () => {
  const { writer, batches } = setUp();
  await writer.submit(run, removal('a'));
  expect(batches).toEqual([['a']]);
});

it.each([1, 20, 50])('needs at most 100 writes for 1,000 changes that come %i ms apart', async (apartMs) => {
  const { writer, batches, clock } = setUp();
  for (let index = 0; index < 1000; index++) {
    void writer.submit(run, removal(`t${index}`));
    await clock.advanceAsync(apartMs);
  }
  await clock.advanceAsync(1000);
  expect(batches.flat()).toHaveLength(1000);
  expect(batches.length).toBeLessThanOrEqual(100);
});

it('leaves out a change whose run loses its key just before the write, and writes the others', async () => {
  let lost = false;
  const { writer, batches } = setUp(() => void (lost = true));
  const loser = {
    assertMayWrite() {
      if (lost) throw new Error('lost');
    },
  };
  const results = await Promise.allSettled([writer.submit(loser, removal('a')), writer.submit(run, removal('b'))]);
  expect(results).toMatchObject([{ reason: { message: 'lost' } }, { status: 'fulfilled' }]);
  expect(batches).toEqual([['b']]);
});

it('rejects what waits when it stops', async () => {
  const { writer, clock } = setUp();
  await writer.submit(run, removal('a'));
  const waiting = writer.submit(run, removal('b')).catch((error) => error.message);
  await writer.stop();
  expect(await waiting).toBe('The program is stopping.');
  expect(clock.pending).toBe(0);
});
