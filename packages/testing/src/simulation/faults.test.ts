import { clock, cluster, informer, provide, token } from '@keelson/injection';
import { sleep } from '@keelson/kube';
import { ConfigMap, Lease } from '@keelson/kube/kinds';
import { ownership } from '@keelson/reconciler';
import { describe, expect, it } from 'vitest';
import { base, controllerOf, life, metadata, mirror, ours, outside } from './fixtures/mirror.js';
import { FAULT_KINDS } from './options.js';
import { simulate } from './simulate.js';

/** Runs the mirror under one kind of fault, beside a service that watches from inside each process. */
async function observed(kind, inject, create, options = {}) {
  const observer = provide(token('observer'), { inject, create });
  const result = await simulate({ ...life, controllers: [mirror, observer], faults: [kind], seeds: 12, ...options });
  expect(FAULT_KINDS.filter((each) => result.faults[each] > 0)).toEqual([kind]);
  return result;
}

describe('each fault reaches the program:', () => {
  it.each([
    ['conflict', 409],
    ['throttle', 429],
    ['server-error', 500],
    ['lost-reply', undefined],
  ])('%s, as the status %s', async (kind, status) => {
    let count = 0;
    const { faults } = await observed(kind, { cluster }, (given) =>
      given.cluster.requests.subscribe((report) => report.status === status && count++),
    );
    // Races bring conflicts of their own, and some faults strike the outside.
    expect(count).toBeGreaterThanOrEqual(kind === 'conflict' ? faults.conflict : 1);
  });

  it('a crash, after every write, with a new process for each', async () => {
    let processes = 0;
    const result = await observed('crash', {}, () => processes++, { replicas: 1 });
    expect(result).toMatchObject({ runs: 12, writes: 7, writesCrashedAfter: 6 });
    // Two runs are undisturbed.
    expect(processes).toBe(2 + result.runs + result.faults.crash);
    expect(await simulate({ ...life, controllers: mirror, seeds: 14 })).toMatchObject({ writesCrashedAfter: 7 });
  });

  it('a lag, as a change that comes late', async () => {
    let lateMs = 0;
    await observed('lag', { maps: informer(ConfigMap, base.watch), clock }, (given) =>
      given.maps.changes.subscribe(({ object, old }) => {
        if (object?.data.text === 'second' && old?.data.text === 'first')
          lateMs = Math.max(lateMs, given.clock.monotonic());
      }),
    );
    expect(lateMs).toBeGreaterThanOrEqual(2000);
  });

  it('a relist, as a cache that goes stale', async () => {
    const errors = new Set();
    await observed('relist', { maps: informer(ConfigMap, base.watch) }, (given) =>
      given.maps.statuses.subscribe(({ error }) => error && errors.add(error.code)),
    );
    expect([...errors]).toEqual([410]);
  });

  it('a re-creation, as a second UID', async () => {
    const uids = new Set();
    await observed('recreate', { maps: informer(ConfigMap, base.watch) }, (given) =>
      given.maps.changes.subscribe(({ object }) => object && uids.add(object.metadata.uid)),
    );
    expect(uids.size).toBe(2);
  });

  it('lost leadership, as a demotion and a Lease that changes hands', async () => {
    const seen = new Set();
    const inject = { ownership, leases: informer(Lease) };
    await observed('lost-leadership', inject, (given) => {
      given.ownership.subscribe(({ owned }) => owned || seen.add('demoted'));
      given.leases.changes.subscribe(({ object }) => object.spec.leaseTransitions > 0 && seen.add('taken over'));
    });
    expect(seen).toEqual(new Set(['demoted', 'taken over']));
  });
});

it('cuts a crashed process off from the outside and from its timers', async () => {
  let processes = 0;
  const id = token('id', { create: () => ++processes });
  const stages = new Map();
  const controllers = controllerOf({
    ...base,
    inject: { ...base.inject, id, clock },
    async reconcile(_, given) {
      void sleep(given.clock, 10).then(() => stages.set(given.id, 'woke'));
      void given.cloud.put('first', '');
      void given.cloud.put(`from ${given.id}`, '');
    },
  });
  const ends = [];
  await simulate({
    controllers,
    outside: { ...outside, state: ({ files }) => files.size > 0 },
    faults: ['crash'],
    replicas: 1,
    seeds: [1],
    scenario: async (user) => void (await user.client(ConfigMap).create({ metadata: ours })),
    invariants: { atEnd: { noted: ({ outside: { files } }) => void ends.push([...files.keys()]) } },
  });
  expect(ends).toEqual([
    ['first', 'from 1'],
    ['first', 'from 2'],
    ['first', 'from 4'],
  ]);
  expect([...stages.keys()]).toEqual([1, 2, 4]);
});

it('accepts what a re-created object rightly leaves behind, and is settled again when settle returns', async () => {
  const retaining = controllerOf({ ...base, reconcile: (map, given) => given.cloud.put(map.metadata.uid, 'kept') });
  const { faults } = await simulate({
    outside,
    controllers: retaining,
    faults: ['recreate'],
    seeds: 10,
    async scenario(user) {
      await user.client(ConfigMap).create({ metadata: ours });
      await user.settle();
      expect(user.outside.files.has(user.get(ConfigMap, metadata).metadata.uid)).toBe(true);
    },
  });
  expect(faults.recreate).toBe(10);
});
