import { sleep } from '@keelson/kube';
import { expect, it } from 'vitest';
import { ManualClock } from './manual-clock.js';

it('fires timers by due time, then by age, each at its own moment', () => {
  const clock = new ManualClock(1000);
  const fired: string[] = [];
  const set = (name: string, ms: number) => clock.after(ms, () => fired.push(`${name}@${clock.now()}`));
  set('late', 31);
  set('first', 20);
  set('second', 20);
  set('cancelled', 5)();
  clock.after(10, () => set('nested', 5));
  clock.advance(30);
  expect(fired).toEqual(['nested@1015', 'first@1020', 'second@1020']);
  expect([clock.monotonic(), clock.pending]).toEqual([30, 1]);
});

it('ignores the cancelling of a timer that has fired', () => {
  const clock = new ManualClock();
  const cancel = clock.after(-1, () => {});
  clock.after(1, () => {});
  clock.advance(0);
  cancel();
  expect(clock.pending).toBe(1);
});

it('lets a loop of sleeps keep pace in advanceAsync', async () => {
  const clock = new ManualClock();
  const woke: number[] = [];
  void Promise.resolve().then(async () => {
    for (;;) woke.push(await sleep(clock, 10).then(() => clock.monotonic()));
  });
  await clock.advanceAsync(30);
  expect(woke).toEqual([10, 20, 30]);
});

it('jumps the time of day only', () => {
  const clock = new ManualClock(0);
  clock.after(1, () => {});
  clock.jump(500);
  expect([clock.now(), clock.monotonic(), clock.pending]).toEqual([500, 0, 1]);
});

it.each([-1, NaN, Infinity])('refuses to advance by %d', (ms) => {
  expect(() => new ManualClock().advance(ms)).toThrow('Cannot advance');
});
