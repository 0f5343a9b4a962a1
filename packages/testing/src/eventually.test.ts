import { expect, it } from 'vitest';
import { eventually } from './eventually.js';

it('returns the result of the first check that passes', async () => {
  let calls = 0;
  expect(await eventually(() => (++calls < 3 ? Promise.reject(new Error('not yet')) : calls))).toBe(3);
});

it("throws the check's own error when time is up", async () => {
  const failure = new Error('never');
  await expect(eventually(() => Promise.reject(failure), { timeoutMs: 20 })).rejects.toBe(failure);
});

it('abandons a check that hangs', async () => {
  await expect(eventually(() => new Promise(() => {}), { timeoutMs: 20 })).rejects.toThrow('did not finish');
});
