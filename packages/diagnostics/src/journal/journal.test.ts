import {
  client,
  clock as time,
  configStore,
  Container,
  informer,
  injectable,
  inject,
  logger,
  Plan,
  provide,
  settings,
  token,
  transport,
} from '@keelson/injection';
import {
  children,
  reconcilerFor,
  requeueAfter,
  syncController,
  wakeAll,
  wakeKeys,
  wakeWhen,
} from '@keelson/reconciler';
import { Cluster } from '@keelson/kube';
import { ConfigMap, Secret } from '@keelson/kube/kinds';
import { eventually, ManualClock, MemoryServer } from '@keelson/testing';
import { config, lister, lookup, tracker } from '@keelson/tracker';
import { Subject } from 'rxjs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { testKind } from '../../../reconciler/src/fixtures/harness.js';
import { recordingLogger } from '../../../reconciler/src/fixtures/logger.js';
import { observing } from '../observers.js';
import { describeReads } from '../explain/dependencies.js';
import { dependantsOf } from './dependencies.js';
import { journal } from './journal.js';

const Widget = testKind('Widget');
const KEY = 'default/w';
const key = (name) => ({ namespace: 'default', name });
const map = (name, data = {}, labels) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { ...key(name), labels },
  data,
});
const widgets = (options) => reconcilerFor(Widget)({ reconcile() {}, ...options });

async function setUp(part, objects = [], { records = true } = {}) {
  const clock = new ManualClock();
  const widget = { apiVersion: Widget.apiVersion, kind: 'Widget', metadata: key('w'), spec: { size: 1 } };
  const server = new MemoryServer({ kinds: [Widget], objects: [widget, ...objects], clock });
  const container = new Container(
    new Plan(part, [
      provide(settings, { value: { program: 'test', systemNamespace: 'default', workers: 1, drainMs: 20_000 } }),
      provide(transport, { value: server.transport() }),
      provide(logger, { value: recordingLogger().logger }),
      provide(time, { value: clock }),
      observing,
    ]),
  );
  onTestFinished(() => container.stop());
  if (records) container.get(journal).record();
  await container.start();
  const user = new Cluster({ transport: server.transport('user') });
  const [kept] = container.get(journal).controllers;
  /** The newest run that has a cause of this type. */
  const runFor = (type, of = KEY) =>
    eventually(() => {
      const run = kept.runs(of).find(({ causes }) => causes.some((cause) => cause.type === type));
      expect(run).toBeDefined();
      return run;
    });
  return { clock, container, kept, runFor, user, maps: user.client(ConfigMap) };
}

async function started(part, objects) {
  const t = await setUp(part, objects);
  return { ...t, first: await t.runFor('promotion') };
}

describe('causes', () => {
  it('tells its own change, with paths and version, and not the echo of its status', async () => {
    const t = await started(widgets());
    const { metadata } = await t.user.client(Widget).patch(key('w'), { spec: { size: 2 } });
    const { uid, resourceVersion } = metadata;
    const [cause, ...others] = (await t.runFor('own')).causes;
    expect(cause).toMatchObject({ object: { kind: 'Widget', ...key('w') }, change: 'changed', uid, resourceVersion });
    expect([cause.paths.toSorted(), others]).toEqual([['metadata.generation', 'spec.size'], []]);
  });

  it('tells a dependency once, however many reads it answers', async () => {
    const reconcile = (_, { maps }) => void [maps.get(key('m')), maps.list()];
    const t = await started(widgets({ inject: { maps: lister(ConfigMap) }, reconcile }), [map('m')]);
    await t.maps.patch(key('m'), { data: { a: '1' } });
    expect((await t.runFor('dependency')).causes).toMatchObject([{ object: key('m'), paths: ['data.a'], count: 1 }]);
  });

  it('tells the deletion of a child', async () => {
    const reconcile = async (_, { maps }) => void (await maps.apply({ metadata: { name: 'child' } }));
    const t = await started(widgets({ inject: { maps: children(ConfigMap) }, reconcile }));
    await t.maps.delete(key('child'));
    const changes = () => t.kept.runs(KEY).flatMap(({ causes }) => causes.map(({ change }) => change));
    await eventually(() => expect(changes()).toContain('deleted'));
  });

  it.each([
    ['wakeKeys', wakeKeys(informer(ConfigMap), () => [KEY])],
    ['wakeWhen', wakeWhen(informer(ConfigMap), () => true)],
    ['wakeAll', wakeAll(informer(ConfigMap))],
  ])('tells the object behind %s', async (_name, source) => {
    const t = await started(widgets({ wakeOn: [source] }), [map('m')]);
    await t.maps.patch(key('m'), { data: { a: '1' } });
    expect((await t.runFor('mapped')).causes).toMatchObject([{ object: key('m'), paths: ['data.a'], count: 1 }]);
  });

  it('does not take a service with changes of its own for an informer', async () => {
    const service = { changes: new Subject(), hasSeen: () => true };
    const t = await started(widgets({ wakeOn: [wakeAll(token('catalog', { value: service }))] }));
    service.changes.next(1);
    expect((await t.runFor('source')).causes).toMatchObject([{ source: 'resync on catalog' }]);
  });

  it('names a config store', async () => {
    const store = configStore({ name: 'tuning', parse: (data) => data });
    const t = await started(widgets({ inject: { tuning: config(store) } }));
    await t.maps.create(map('tuning', { a: '1' }));
    expect((await t.runFor('source')).causes).toMatchObject([{ source: 'configStore(tuning in system namespace)' }]);
  });

  it('keeps for the next run, and counts, what comes during a run', async () => {
    const [wakes, gate] = [new Subject(), new Subject()];
    const opened = new Promise((resolve) => gate.subscribe(resolve));
    const t = await setUp(widgets({ wakeOn: [token('bell', { value: wakes })], reconcile: () => opened }));
    await eventually(() => expect(t.kept.status(KEY).state).toBe('running'));
    for (let n = 0; n < 3; n++) wakes.next(KEY);
    t.clock.advance(70);
    gate.next();
    expect(await t.runFor('source')).toMatchObject({ causes: [{ source: 'bell', count: 3 }], waitedMs: 70 });
    expect(await t.runFor('promotion')).toMatchObject({ causes: [{ type: 'promotion' }], durationMs: 70 });
    await eventually(() => expect(t.kept.status(KEY).state).toBe('idle'));
  });

  it('tells a timer, before and after, but not one that a change forestalls', async () => {
    const t = await started(widgets({ reconcile: () => requeueAfter(5000) }));
    expect(t.kept.status(KEY)).toMatchObject({ state: 'idle', next: { type: 'timer', at: t.clock.now() + 5000 } });
    await t.user.client(Widget).patch(key('w'), { spec: { size: 2 } });
    expect((await t.runFor('own')).causes).toHaveLength(1);
    t.clock.advance(5000);
    expect(await t.runFor('timer')).toMatchObject({ causes: [{ at: t.clock.now() }], result: 'requeue' });
  });

  it('tells a retry, and counts failures', async () => {
    const t = await started(widgets({ reconcile: () => Promise.reject(new Error('broken')) }));
    expect(t.kept.status(KEY)).toMatchObject({ failures: 1, error: 'broken', next: { type: 'retry' } });
    t.clock.advance(5);
    expect(await t.runFor('retry')).toMatchObject({ result: 'error', error: 'broken' });
    expect([t.kept.status(KEY).failures, t.kept.runCount, t.kept.errorCount]).toEqual([2, 2, 2]);
  });

  it('tells a resync', async () => {
    const t = await started(widgets({ resyncMs: 1000 }));
    t.clock.advance(1000);
    expect((await t.runFor('resync')).causes).toHaveLength(1);
  });

  it('tells the schedule and the mapped objects of a sync controller', async () => {
    const wakeOn = [wakeKeys(informer(ConfigMap), () => ['k'])];
    const t = await setUp(syncController({ name: 'job', keys: ['k'], wakeOn, schedules: ['@every 1s'], sync() {} }));
    await t.maps.create(map('m'));
    expect((await t.runFor('mapped', 'k')).causes.at(-1)).toMatchObject({ change: 'added', object: key('m') });
    t.clock.advance(1000);
    expect((await t.runFor('timer', 'k')).causes).toHaveLength(1);
  });
});

describe('a record', () => {
  it('has every read and write, those of the shell too', async () => {
    const given = {
      cached: lister(ConfigMap),
      secrets: lookup(Secret),
      bare: informer(ConfigMap),
      live: client(ConfigMap, { verbs: ['get', 'list'] }),
      writer: client(ConfigMap, { verbs: ['create'] }),
    };
    const reconcile = async (_, { cached, bare, secrets, live, writer }) => {
      cached.list({ namespace: 'default', selector: { matchLabels: { app: 'web' } } });
      cached.get(key('a'), { track: false });
      if (bare.size > 0 && bare.covers('default')) bare.list();
      await secrets.get(key('b'));
      await Promise.all([live.get(key('c')), live.get(key('c'))]);
      await live.list({ namespace: 'default' });
      await writer.create(map('m')).catch(() => {});
    };
    const { first } = await started(widgets({ inject: given, reconcile, finalize() {} }), [map('m')]);
    expect(first.reads.map(({ how, kind, query }) => `${how} ${kind} ${query}`)).toEqual([
      'tracked ConfigMap app=web in default',
      'untracked ConfigMap default/a',
      'untracked ConfigMap all',
      'tracked Secret default/b',
      'live ConfigMap default/c',
      'live ConfigMap all in default',
    ]);
    expect(first.writes).toMatchObject([
      { verb: 'patch', object: key('w'), subresource: undefined, result: 'stored' },
      { verb: 'create', object: key('m'), result: 'refused' },
      { verb: 'patch', subresource: 'status', result: 'stored', resourceVersion: expect.any(String) },
    ]);
  });

  it('has the live reads of a reconciler class', async () => {
    class Reader {
      constructor(maps) {
        this.maps = maps;
      }
      async reconcile() {
        await this.maps.get(key('c'));
      }
    }
    inject(client(ConfigMap, { verbs: ['get'] }))(Reader, undefined, 0);
    injectable()(Reader);
    const { first } = await started(reconcilerFor(Widget)({ reconciler: Reader }));
    expect(first.reads).toEqual([{ kind: 'ConfigMap', query: 'default/c', how: 'live' }]);
  });

  it('is released some time after its object is deleted', async () => {
    const t = await started(widgets());
    await t.user.client(Widget).delete(key('w'));
    expect((await t.runFor('own')).causes).toMatchObject([{ change: 'deleted' }]);
    t.clock.advance(600_000);
    expect([...t.kept.keys()]).toEqual([]);
  });

  it('is made of an error whose message is no text', async () => {
    const sync = () => Promise.reject(Object.assign(new Error('lost'), { message: null }));
    const t = await setUp(syncController({ name: 'job', sync }));
    expect(await t.runFor('promotion', 'key')).toMatchObject({ result: 'error', error: 'null' });
  });

  it('holds no value that the run has replaced in its copy of a Secret', async () => {
    const reconcile = async (_, { secrets }) => {
      const { data } = await secrets.get(key('login'));
      const former = atob(data.password);
      data.password = btoa('another');
      throw new Error(`Cannot revoke ${former}`);
    };
    const login = { apiVersion: 'v1', kind: 'Secret', metadata: key('login'), data: { password: btoa('hunter2') } };
    const { first } = await started(widgets({ inject: { secrets: client(Secret, { verbs: ['get'] }) }, reconcile }), [
      login,
    ]);
    expect(first.error).toBe('Cannot revoke (not shown)');
  });

  it.each([
    ['tracked', lister(Secret)],
    ['cached', informer(Secret)],
    ['live', client(Secret, { verbs: ['get'] })],
  ])('holds no value of a %s Secret', async (_how, secrets) => {
    const data = (version) => ({ password: btoa(`MARKER-${version}-MARKER`) });
    const indexes = { by: (object) => Object.values(object.data ?? {}) };
    const given = { secrets, maps: lister(ConfigMap, { indexes }), indexed: lister(Secret, { indexes }) };
    const reconcile = async (_, from) => {
      from.indexed.byIndex('by', 'MARKER');
      from.maps.byIndex('by', 'open');
      const { password } = (await from.secrets.get(key('login'))).data;
      from.maps.byIndex('by', atob(password));
      throw new Error(`Cannot use ${atob(password)}, ${password} or ${atob(password).slice(0, 10)}`);
    };
    const login = { apiVersion: 'v1', kind: 'Secret', metadata: key('login'), data: data(1) };
    const wakeOn = [wakeKeys(informer(Secret), () => [KEY])];
    const t = await started(widgets({ inject: given, reconcile, wakeOn }), [login]);
    await t.user.client(Secret).patch(key('login'), { data: data(2) });
    const { causes, error } = await t.runFor('mapped');
    expect(causes.find(({ type }) => type === 'mapped').paths).toEqual(['data.password']);
    expect(error).toBe('Cannot use (not shown), (not shown) or (not shown)');
    const everything = JSON.stringify([
      t.kept.runs(KEY),
      t.kept.status(KEY),
      await describeReads(t, t.kept.dependencies(KEY)),
    ]);
    expect(everything).toContain('index by=open');
    expect(everything).not.toMatch(new RegExp(`MARKER|${btoa('MARKER')}`));
  });
});

it('tells what a key depends on, and which keys depend on an object', async () => {
  const selector = { matchLabels: { app: 'web' } };
  const reconcile = (_, { maps }) => void [maps.get(key('missing')), maps.list({ selector })];
  const many = Array.from({ length: 25 }, (_, n) => map(`m${n}`, {}, selector.matchLabels));
  const t = await started(widgets({ inject: { maps: lister(ConfigMap) }, reconcile }), [...many, map('other')]);
  const [named, listed] = await describeReads(t, t.kept.dependencies(KEY));
  expect(named).toMatchObject({ kind: 'ConfigMap', objects: [{ ...key('missing'), missing: true }] });
  expect([listed.query, listed.total, listed.objects.length, listed.objects[0].missing]).toEqual([
    'app=web',
    25,
    20,
    false,
  ]);
  const dependants = (name) => dependantsOf(t.container.get(tracker), map(name));
  const widget = { controller: 'widget', key: KEY };
  expect(['missing', 'm3', 'other'].map(dependants)).toEqual([[widget], [widget], []]);
});

it('keeps nothing until it is asked to record', async () => {
  let runs = 0;
  const { kept } = await setUp(widgets({ reconcile: () => (++runs < 3 ? requeueAfter(0) : undefined) }), [], {
    records: false,
  });
  await eventually(() => expect(runs).toBe(3));
  expect([kept.runs(KEY), kept.status(KEY)]).toEqual([[], { state: 'idle', failures: 0 }]);
});
