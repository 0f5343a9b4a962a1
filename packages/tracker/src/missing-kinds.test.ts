import type { Cluster } from '@keelson/kube';
import { ManualClock } from '@keelson/testing';
import { expect, it, vi } from 'vitest';
import { MissingKinds } from './missing-kinds.js';

function setUp() {
  const clock = new ManualClock();
  const find = vi.fn<() => Promise<object>>().mockRejectedValue(new Error('not served'));
  const kinds = new MissingKinds(clock);
  const source = kinds.sourceOf({ discovery: { find } } as unknown as Cluster, { apiVersion: 'a.dev/v1', kind: 'A' });
  const watcher = { interest: { by: 'availability' } as const, selects: undefined, wake: vi.fn<() => void>() };
  source.add(watcher);
  return { clock, find, kinds, source, watcher };
}

it('wakes a waiting key once when its kind arrives, and asks no more', async () => {
  const { clock, find, watcher } = setUp();
  await clock.advanceAsync(10_000);
  expect(watcher.wake).not.toHaveBeenCalled();
  find.mockResolvedValue({});
  await clock.advanceAsync(10_000);
  expect(watcher.wake).toHaveBeenCalledOnce();
  expect(clock.pending).toBe(0);
});

it('stops asking when no key waits', () => {
  const { clock, source, watcher } = setUp();
  source.delete(watcher);
  expect(clock.pending).toBe(0);
});

it.each([0, 2000])('stops asking when stopped after %d ms, even in mid-question', async (ms) => {
  const { clock, kinds } = setUp();
  clock.advance(ms);
  kinds.stop();
  await clock.advanceAsync(0);
  expect(clock.pending).toBe(0);
});
