import { randomInt } from 'node:crypto';
import { expect, it, vi } from 'vitest';

vi.mock('node:crypto', { spy: true });

it('never gives out a port that another caller has and does not listen on yet, though they share no memory', async () => {
  const taken = await (await import('./ports.js')).freePort();
  vi.resetModules();
  const other = await import('./ports.js');
  vi.mocked(randomInt).mockClear().mockReturnValueOnce(taken);

  expect(await other.freePort()).not.toBe(taken);
  expect(randomInt).toHaveNthReturnedWith(1, taken);
});
