import { expect, it } from 'vitest';
import { LiveReads } from './live-reads.js';

it('gives a burst one read, begun after each of its calls', async () => {
  let begun = 0;
  const reads = new LiveReads(async () => ++begun);
  expect(await Promise.all(Array.from({ length: 4 }, () => reads.get('shop')))).toEqual([1, 2, 2, 2]);
  expect(await reads.get('shop')).toBe(3);
});

it('does not pass a failure on to those who came later', async () => {
  let begun = 0;
  const reads = new LiveReads(async () => (++begun === 1 ? Promise.reject(new Error('down')) : begun));
  const [first, second] = await Promise.allSettled([reads.get('shop'), reads.get('shop')]);
  expect([first.status, second]).toEqual(['rejected', { status: 'fulfilled', value: 2 }]);
});
