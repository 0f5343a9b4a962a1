import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { clock, provide, random, token } from '@keelson/injection';
import { ConfigMap, Secret, ServiceAccount } from '@keelson/kube/kinds';
import { requeueAfter } from '@keelson/reconciler';
import { defaulting } from '@keelson/webhook';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { eventually } from '../eventually.js';
import { base, controllerOf, failureOf, forgetful, life, metadata, mirror, ours, outside } from './fixtures/mirror.js';
import { FAULT_KINDS } from './options.js';
import { simulate } from './simulate.js';

/** One ConfigMap is created, for a controller with this reconcile. */
const reconciling = (reconcile, options = {}) => ({
  outside,
  seeds: 6,
  controllers: controllerOf({ ...base, inject: { ...base.inject, clock, random }, reconcile }),
  scenario: async (user) => void (await user.client(ConfigMap).create({ metadata: ours })),
  ...options,
});

describe('a failure', () => {
  it('has what the scenario threw as its cause', async () => {
    const cause = new Error('No');
    expect((await failureOf(reconciling(() => {}, { scenario: () => Promise.reject(cause) }))).cause).toBe(cause);
  });

  it('is shrunk to the one fault that matters, and told as a timeline', async () => {
    const error = await failureOf({ ...forgetful, replicas: 1 });
    expect(error).toMatchObject({ check: 'same-end', faults: ['crash'] });
    expect(error.timeline.map((line) => line.slice(12).replace(/ +/g, ' '))).toEqual([
      'process-1 starts',
      'user creates ConfigMap default/a',
      'process-1 creates Secret default/a',
      'FAULT crash: process-1 dies',
      'process-2 starts',
      ' all has settled',
    ]);
    expect(error.message).toContain('-   a: text');
    expect(error.message).toContain(`seeds: [${error.seed}]`);
  });

  it('replays exactly from its seed, here and in another process', async () => {
    const { message, seed } = await failureOf(forgetful);
    expect((await failureOf({ ...forgetful, seeds: [seed] })).message).toBe(message);
    const args = ['--import=tsx', '--conditions=keelson-source', join(import.meta.dirname, 'fixtures/replay.ts')];
    const env = { ...process.env, KEELSON_SEED: String(seed), TZ: 'Asia/Tokyo' };
    expect((await promisify(execFile)(process.execPath, args, { env })).stdout).toBe(message);
  });

  it('says so if it does not replay', async () => {
    let runs = 0;
    const error = await failureOf(reconciling((_, given) => given.cloud.put('a', String(runs++))));
    expect(error.message).toContain('It went differently when replayed');
  });

  it("shows warnings but no Secret's value", async () => {
    let runs = 0;
    const error = await failureOf(
      reconciling(async (_, given, { log }) => {
        log.info('Chatter');
        log.warn('Rolling dice');
        if (given.cached.get(metadata)) return;
        await given.secrets.apply({ metadata, stringData: { password: `hunter${++runs}` } });
        await given.cloud.put('a', String(runs));
      }),
    );
    expect(error).toMatchObject({ check: 'same-end', faults: [] });
    expect(error.message).toContain('Rolling dice');
    expect(error.message).not.toMatch(/Chatter|hunter|aHVudGVy/);
  });
});

it('makes the same writes at the same times for a seed, with all faults', async () => {
  const trace = async () => {
    const lines = [];
    const note = (state, change) => void lines.push(`${state.clock.now()} ${JSON.stringify(change)}`);
    const result = await simulate({ ...life, controllers: mirror, seeds: 60, invariants: { always: { note } } });
    expect(FAULT_KINDS.filter((kind) => result.faults[kind] === 0)).toEqual([
      'pod-crash',
      'pod-unready',
      'pod-eviction',
    ]);
    return lines;
  };
  const [first, second] = await Promise.all([trace(), trace()]);
  expect(second).toEqual(first);
});

describe('the checks', () => {
  const stamp = (given) => given.maps.patch(metadata, { data: { at: String(given.clock.now() + given.random()) } });

  it.each([
    { title: 'a loop of writes', check: 'settles', reconcile: async (_, given) => void (await stamp(given)) },
    {
      title: 'periodic writes',
      check: 'settles',
      reconcile: async (_, given) => {
        await given.cloud.put('a', String(given.clock.now()));
        return requeueAfter(60_000);
      },
    },
    { title: 'a real timer', check: 'simulated', reconcile: () => setTimeout(1) },
    { title: 'real I/O', check: 'simulated', reconcile: async () => void (await readFile(import.meta.filename)) },
    {
      title: 'a request that is not modelled',
      check: 'modelled',
      reconcile: () => {},
      scenario: (user) =>
        user
          .client(ServiceAccount)
          .createSubresource(metadata, 'nonsense', {})
          .catch(() => {}),
    },
    {
      title: 'a finalizer that nothing removes',
      check: 'no-stuck-finalizer',
      reconcile: (_, given) =>
        given.maps.patch(metadata, { metadata: { finalizers: ['example.com/x'] } }).then(() => {}),
      scenario: life.scenario,
    },
    {
      title: 'a scenario that throws',
      check: 'scenario',
      reconcile: () => {},
      scenario: () => Promise.reject(new Error('No')),
    },
    { title: 'a scenario on real time', check: 'simulated', reconcile: () => {}, scenario: () => setTimeout(1) },
    {
      title: 'an invariant at the end',
      check: 'invariant',
      reconcile: () => {},
      invariants: { atEnd: { never: () => false } },
    },
    {
      title: 'an async invariant',
      check: 'invariant',
      reconcile: () => {},
      invariants: { always: { async: async () => true } },
    },
  ])('find $title', async ({ check, reconcile, title: _, ...options }) => {
    expect(await failureOf(reconciling(reconcile, options))).toMatchObject({ check, seed: 0, faults: [] });
  });

  it('find a second child with a generated name, and mind no suffix', async () => {
    const generating = reconciling(async (map, given) => {
      if (map.data?.child) return;
      const child = await given.maps.create({ metadata: { namespace: 'default', generateName: 'child-' } });
      await given.maps.patch(metadata, { data: { child: child.metadata.name } });
    });
    await simulate({ ...generating, faults: [] });
    expect(await failureOf(generating)).toMatchObject({ check: 'no-extra-child', faults: ['crash'] });
  });

  it('find an invariant that is broken only for a moment', async () => {
    const always = { 'uploaded last': (state) => state.outside.files.size <= state.list(Secret).length };
    const error = await failureOf({ ...life, controllers: mirror, invariants: { always } });
    expect(error.message).toContain('The invariant "uploaded last" does not hold');
  });

  it('find a program that cannot start', async () => {
    const broken = provide(token('broken'), { value: 0, start: () => Promise.reject(new Error('No licence')) });
    expect(await failureOf({ ...life, controllers: [mirror, broken] })).toMatchObject({ check: 'starts' });
  });

  it('take periodic runs that write nothing as settled', async () => {
    expect(await simulate(reconciling(() => requeueAfter(60_000)))).toMatchObject({ runs: 6, writes: 0 });
  });

  it('wait for a user who repeats a write that a webhook missed, however short the quiet period', async () => {
    const controllers = [mirror, defaulting(ConfigMap, { default: () => {} })];
    const result = await simulate({ ...life, controllers, faults: ['crash'], seeds: 20, quietMs: 2000 });
    expect(result.faults.crash).toBeGreaterThan(0);
  });

  it('wait for a user whose webhook is frozen, however long the quiet period', async () => {
    const controllers = [mirror, defaulting(ConfigMap, { default: () => {} })];
    const options = { controllers, faults: ['lost-leadership'], replicas: 1, seeds: [29], quietMs: 7_200_000 };
    expect((await simulate({ ...life, ...options })).faults['lost-leadership']).toBeGreaterThan(0);
  });

  it('let no resync run, however long the scenario sleeps', async () => {
    const reconcile = vi.fn();
    const scenario = async (user) => {
      await user.client(ConfigMap).create({ metadata: ours });
      await user.sleep(86_400_000);
      expect(user.clock.monotonic()).toBe(86_400_000);
    };
    await simulate(reconciling(reconcile, { scenario, seeds: [0] }));
    // Once in each of the two undisturbed runs.
    expect(reconcile).toHaveBeenCalledTimes(2);
  });

  it('leave out what normalize does', async () => {
    const patch = (given) => given.maps.patch(metadata, { data: { at: String(given.clock.now()) } });
    const once = reconciling(async (map, given) => void (map.data?.at ?? (await patch(given))), { seeds: 30 });
    expect((await failureOf(once)).check).toBe('same-end');
    await simulate({ ...once, normalize: (object) => void delete object.data?.at });
    await simulate({ ...once, normalize: (object) => (object.kind === 'ConfigMap' ? false : undefined) });
  });
});

describe('bad options', () => {
  it.each([
    [{ seeds: 0 }, '"seeds" is 0'],
    [{ seeds: [] }, '"seeds" is []'],
    [{ seeds: '20' }, '"seeds" is "20"'],
    [{ faults: ['fire'] }, '"fire" is no fault'],
    [{ quietMs: Number.NaN }, '"quietMs" is NaN'],
    [{ scenario: undefined }, '"scenario" is missing'],
    [{ controllers: undefined }, '"controllers" is missing'],
    [{ outside: undefined }, 'Nothing provides cloud'],
  ])('%j are named', async (options, message) => {
    await expect(simulate({ ...life, controllers: mirror, ...options })).rejects.toThrow(message);
  });

  it('include a KEELSON_SEED that is no number', async () => {
    vi.stubEnv('KEELSON_SEED', 'seven');
    onTestFinished(() => vi.unstubAllEnvs());
    await expect(simulate({ ...life, controllers: mirror })).rejects.toThrow('KEELSON_SEED is "seven"');
  });
});

it('lets go of each run, though the test runner keeps the stacks of what a scenario asserts', async () => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  const runs = [];
  const scenario = async (user) => {
    runs.push(new WeakRef(user.outside));
    await expect(Promise.reject(new Error('At once'))).rejects.toThrow('At once');
    await user.client(ConfigMap).create({ metadata: ours });
    await expect(user.client(ConfigMap).create({ metadata: ours })).rejects.toThrow('already exists');
  };
  await simulate(reconciling(() => {}, { scenario, seeds: 20 }));
  await eventually(() => (collect(), expect(runs.filter((run) => run.deref()).length).toBeLessThan(5)));
  expect(runs.length).toBeGreaterThanOrEqual(20);
});
