import { clock, Container, currentRun, logger, Plan, provide, settings, token, transport } from '@keelson/injection';
import { ConfigMap } from '@keelson/kube/kinds';
import { tracker } from '@keelson/tracker';
import { eventually, ManualClock } from '@keelson/testing';
import { Subject } from 'rxjs';
import { expect, it, onTestFinished } from 'vitest';
import { recordingLogger } from '../fixtures/logger.js';
import { leadership } from '../leadership.js';
import { wakeKeys, wakeWhen } from '../shell/wake.js';
import { ticksOf } from './schedule.js';
import { syncController } from './sync-controller.js';

async function run(options, overrides = []) {
  const [time, log, keys] = [new ManualClock(), recordingLogger(), []];
  const part = syncController({ name: 'test', sync: (_, { key }) => void keys.push(key), ...options });
  const container = new Container(
    new Plan(part, [
      provide(settings, { value: { program: 'op', workers: 2, drainMs: 1000 } }),
      provide(transport, { value: { server: 'unused', close: () => Promise.resolve() } }),
      provide(clock, { value: time }),
      provide(logger, { value: log.logger }),
      overrides,
    ]),
  );
  onTestFinished(() => container.stop());
  await container.start();
  const ran = (...wanted) =>
    eventually(() => {
      time.advance(0);
      expect(keys).toEqual(wanted);
    });
  return { time, ran, container, lines: log.lines };
}

function objects(...present) {
  const changes = new Subject();
  return { changes, source: token('objects', { value: { changes, list: () => present } }) };
}
const named = (name) => ({ metadata: { name } });

it('runs at once, at each interval and on each schedule', async () => {
  const { time, ran } = await run({ resyncMs: 90_000, schedules: ['* * * * *'] });
  await ran('key');
  time.advance(60_000);
  await ran('key', 'key');
  time.advance(30_000);
  await ran('key', 'key', 'key');
});

it('honours two mappings of one informer, for present objects too', async () => {
  const { source, changes } = objects(named('a'));
  const wakeOn = [1, 2].map((number) => wakeKeys(source, ({ metadata }) => [metadata.name + number]));
  const { ran } = await run({ wakeOn });
  await ran('a1', 'a2');
  changes.next({ object: named('b') });
  await ran('a1', 'a2', 'b1', 'b2');
});

it('releases what a key read once no object maps to it, unless it is fixed or named from outside', async () => {
  const { source, changes } = objects(named('a1'), named('a2'), named('b1'), named('c1'));
  const [outside, read, keys] = [new Subject(), new Set(), []];
  const thing = {
    describe: ({ key }) => key,
    add: ({ query }) => read.add(query.key),
    delete: ({ query }) => read.delete(query.key),
  };
  const { time } = await run({
    keys: ['b'],
    workers: 1,
    wakeOn: [wakeKeys(source, ({ metadata }) => [metadata.name[0]]), token('outside', { value: outside })],
    inject: { tracker, current: currentRun },
    sync(given, { key }) {
      given.tracker.record(given.current, thing, { by: 'name', key });
      keys.push(key);
    },
  });
  const after = async (runs, act) => {
    act();
    await eventually(() => (time.advance(0), expect(keys).toHaveLength(runs)));
    await time.breathe();
    return [...read].toSorted((a, b) => a.localeCompare(b)).join('');
  };
  const remove = (name) => () => changes.next({ type: 'deleted', old: named(name) });
  expect(await after(3, () => {})).toBe('abc');
  expect(await after(4, () => outside.next('d'))).toBe('abcd');
  expect(await after(5, remove('a1'))).toBe('abcd');
  expect(await after(6, remove('b1'))).toBe('abcd');
  expect(await after(7, remove('a2'))).toBe('bcd');
  expect(await after(8, () => changes.next({ object: named('a3') }))).toBe('abcd');
});

it('filters changes, deletions included', async () => {
  const { source, changes } = objects();
  const wakeOn = [wakeWhen(source, (one) => one.metadata.name === 'a'), wakeKeys(source, () => ['marker'])];
  const { ran } = await run({ wakeOn, keys: ['key'], workers: 1 });
  await ran('key');
  changes.next({ object: named('b') });
  await ran('key', 'marker');
  changes.next({ type: 'deleted', old: named('a') });
  await ran('key', 'marker', 'marker', 'key');
});

it('runs nothing until it leads, and retries a hook until it has succeeded once', async () => {
  let [candidate, calls] = [undefined, 0];
  const join = (one) => ((candidate = one), { buckets: [], withdraw: () => Promise.resolve() });
  const postStart = [() => (++calls === 1 ? Promise.reject(new Error('not yet')) : undefined)];
  const { time, ran, lines } = await run({ postStart, resyncMs: 5000 }, provide(leadership, { value: { join } }));
  time.advance(5000);
  await time.breathe();
  expect(calls).toBe(0);
  candidate.promote({ name: 'all', held: true, covers: () => true });
  await ran('key');
  await eventually(() => expect(JSON.stringify(lines)).toContain('The run failed'));
  time.advance(1000);
  await eventually(() => expect(calls).toBe(2));
  time.advance(4000);
  await ran('key', 'key');
  expect(calls).toBe(2);
});

it('stops in time although a sync hangs', async () => {
  let signal;
  const { time, container } = await run({ sync: (_, context) => new Promise(() => (signal = context.signal)) });
  await eventually(() => expect(signal).toBeDefined());
  const stopped = container.stop();
  await eventually(() => {
    time.advance(1000);
    expect(signal.aborted).toBe(true);
  });
  await stopped;
});

it.each([
  ['@hourly', '01:00'],
  ['30 2 * * *', '02:30'],
  ['@every 1h30m', '01:30'],
  ['CRON_TZ=Asia/Tokyo 0 12 * * *', '03:00'],
])('first runs %s at %s UTC', (expression, wanted) => {
  const [time, ticks] = [new ManualClock(), []];
  ticksOf(expression, time).subscribe(() => ticks.push(new Date(time.now()).toISOString().slice(11, 16)));
  time.advance(4 * 3_600_000);
  expect(ticks[0]).toBe(wanted);
});

it.each(['', 'soon', '* * * * * *', '0 0 30 2 *', '@every 0s', 'TZ=Mars @daily'])(
  'refuses %j at start',
  async (bad) => {
    await expect(run({ schedules: [bad] })).rejects.toThrow(`Cannot use the schedule "${bad}"`);
  },
);

it('refuses a condition that has nowhere to go', () => {
  const operator = { kind: ConfigMap, namespace: 'a', name: 'b' };
  expect(() => syncController({ name: 'a', sync() {}, operator, degraded: true })).toThrow('status.conditions');
});
