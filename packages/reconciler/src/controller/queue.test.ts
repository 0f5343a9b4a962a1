import { ManualClock } from '@keelson/testing';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { WorkQueue } from './queue.js';

function setUp() {
  const clock = new ManualClock();
  const queue = new WorkQueue(clock);
  const drain = () => {
    const keys = [];
    for (let key = queue.take(); key !== undefined; key = queue.take()) {
      keys.push(key);
      queue.done(key);
    }
    return keys;
  };
  return { clock, queue, drain };
}

describe('WorkQueue', () => {
  it('merges adds of a waiting key, and keeps the order of first adds', () => {
    const { queue, drain } = setUp();
    for (const key of ['a', 'b', 'a', 'c', 'b']) queue.add(key);
    expect(drain()).toEqual(['a', 'b', 'c']);
  });

  it('runs a key once more for any number of adds while it is taken', () => {
    const { queue, drain } = setUp();
    queue.add('a');
    queue.take();
    queue.add('a');
    queue.add('a', 'slow');
    expect(queue.take()).toBeUndefined();
    queue.done('a');
    expect(drain()).toEqual(['a']);
  });

  it('lets a change overtake a resync, and moves a slow key that changes', () => {
    const { queue, drain } = setUp();
    for (const key of ['a', 'b', 'c']) queue.add(key, 'slow');
    queue.add('new');
    queue.add('c');
    queue.add('new', 'slow');
    expect(drain()).toEqual(['new', 'c', 'a', 'b']);
  });

  it('gives the slow lane one turn in ten', () => {
    const { queue, drain } = setUp();
    for (let n = 0; n < 30; n++) queue.add(`fast${n}`);
    for (let n = 0; n < 3; n++) queue.add(`slow${n}`, 'slow');
    expect(drain().flatMap((key, at) => (key.startsWith('slow') ? [at] : []))).toEqual([9, 19, 29]);
  });

  it('adds at the earliest of several delays, once', () => {
    const { clock, queue, drain } = setUp();
    for (const ms of [500, 100, 900]) queue.addAfter('a', ms);
    clock.advance(99);
    expect(drain()).toEqual([]);
    clock.advance(1);
    expect(drain()).toEqual(['a']);
    expect(clock.pending).toBe(0);
  });

  it('doubles the delay of a failing key up to 1000 s, until it succeeds', () => {
    const { queue } = setUp();
    const delays = Array.from({ length: 20 }, () => queue.retry('a'));
    expect(delays.slice(0, 4)).toEqual([5, 10, 20, 40]);
    expect(delays.at(-1)).toBe(1_000_000);
    expect(queue.retry('b')).toBe(5);
    queue.forgetFailures('a');
    expect(queue.retry('a')).toBe(5);
  });

  it("takes its author's back-off and rate limit", () => {
    const queue = new WorkQueue(new ManualClock(), { baseDelayMs: 100, maxDelayMs: 300, perSecond: 1, burst: 4 });
    expect(['a', 'a', 'a', 'b', 'c'].map((key) => queue.retry(key))).toEqual([100, 200, 300, 100, 1000]);
  });

  it('spreads the retries of many keys at ten a second', () => {
    const { queue } = setUp();
    const delays = Array.from({ length: 102 }, (_, n) => Math.round(queue.retry(`key${n}`)));
    expect(delays.slice(99)).toEqual([5, 100, 200]);
  });

  it('lets no more retries through than the limit allows', () => {
    const { clock, queue, drain } = setUp();
    for (let n = 0; n < 200; n++) queue.retry(`key${n}`);
    clock.advance(5);
    expect(drain()).toHaveLength(100);
    clock.advance(1000);
    expect(drain()).toHaveLength(10);
    clock.advance(9100);
    expect([drain().length, clock.pending]).toEqual([90, 0]);
  });

  it('leaves no debt in the limit when a failing key changes again and again', () => {
    const { clock, queue, drain } = setUp();
    for (let change = 0; change < 1500; change++) {
      queue.add('shop/noisy');
      drain();
      queue.retry('shop/noisy');
    }
    expect(queue.retry('shop/bystander')).toBe(200);
    clock.advance(200);
    expect(drain()).toEqual(['shop/bystander']);
  });

  it("does not put a retry behind those of another namespace's many keys", () => {
    const { clock, queue, drain } = setUp();
    for (let n = 0; n < 1500; n++) queue.retry(`noisy/key${n}`);
    expect(queue.retry('quiet/bystander')).toBe(200);
    clock.advance(200);
    expect(drain()).toContain('quiet/bystander');
  });

  it('hands out nothing and keeps no timer once closed', () => {
    const { clock, queue } = setUp();
    queue.add('a');
    queue.addAfter('b', 10);
    queue.close();
    queue.retry('c');
    expect([queue.take(), clock.pending]).toEqual([undefined, 0]);
  });

  it('keeps waiting, taken and delayed keys while thousands of others come and go', () => {
    const { clock, queue, drain } = setUp();
    const keys = Array.from({ length: 2000 }, (_, index) => `key-${index}`);
    queue.addAfter('delayed', 1000);
    queue.add('taken');
    expect(queue.take()).toBe('taken');
    for (let round = 0; round < 2; round++) {
      for (const key of keys) queue.add(key);
      for (const key of keys.slice(0, -10)) {
        expect(queue.take()).toBe(key);
        queue.done(key);
      }
      for (const key of [...keys.slice(-10), 'taken']) queue.add(key);
      expect(drain()).toEqual(keys.slice(-10));
    }
    queue.addAfter('delayed', 2000);
    queue.done('taken');
    expect([drain(), clock.pending]).toEqual([['taken'], 1]);
  });

  it('never hands a key out twice at once, and never loses an add', () => {
    const step = fc.tuple(fc.constantFrom('fast', 'slow', 'take', 'done'), fc.constantFrom('a', 'b', 'c', 'd'));
    fc.assert(
      fc.property(fc.array(step, { maxLength: 80, size: 'max' }), (steps) => {
        const { queue, drain } = setUp();
        const [dirty, taken] = [new Set(), new Set<string>()];
        for (const [action, key] of steps) {
          if (action === 'take') {
            const got = queue.take();
            if (got === undefined) continue;
            expect([taken.has(got), dirty.delete(got)]).toEqual([false, true]);
            taken.add(got);
          } else if (action === 'done') {
            taken.delete(key);
            queue.done(key);
          } else {
            dirty.add(key);
            queue.add(key, action);
          }
        }
        for (const key of taken) queue.done(key);
        expect(new Set(drain())).toEqual(dirty);
      }),
      { seed: 1 },
    );
  });
});
