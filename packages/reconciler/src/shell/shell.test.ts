import { client, informer, inject, injectable, provide, token } from '@keelson/injection';
import { ConfigMap, Event } from '@keelson/kube/kinds';
import { eventually, startControlPlane } from '@keelson/testing';
import { lister } from '@keelson/tracker';
import { defer, Subject } from 'rxjs';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { adminOf, stage, testKind } from '../fixtures/harness.js';
import { leadership } from '../leadership.js';
import { PermanentError, reconcilerFor, requeueAfter, wakeAll, wakeByLabel, wakeOwner } from '../index.js';

const Widget = testKind('Widget');
const Plain = testKind('Plain', { subresource: false });
const Strict = testKind('Strict', { status: { type: 'object', properties: { kept: { type: 'string' } } } });
const widgetController = reconcilerFor(Widget);
const FINALIZER = 'widgets.test.keelson.dev';

let plane, admin;
beforeAll(async () => {
  plane = await startControlPlane();
  admin = await adminOf(plane, [Widget, Plain, Strict]);
});
afterAll(async () => {
  await admin?.close();
  await plane?.stop();
});

async function setUp(kind = Widget) {
  const s = await stage(plane, admin);
  const objects = admin.client(kind);
  const create = (name, spec = {}, metadata = {}) =>
    objects.create({ metadata: { ...s.key(name), ...metadata }, spec });
  const get = (name) => objects.get(s.key(name));
  const until = (name, shape) => eventually(async () => expect(await get(name)).toMatchObject(shape));
  const ready = (name, shape) =>
    eventually(async () =>
      expect((await get(name)).status.conditions.at(-1)).toMatchObject({ type: 'Ready', ...shape }),
    );
  let markers = 0;
  /** One worker and one ordered watch: once a later object has status, everything before it has run. */
  const settle = async () => {
    for (const last = markers + 2; markers < last; markers++) {
      const name = `marker${markers}`;
      await create(name);
      await until(name, { status: {} });
    }
  };
  const runs = [];
  const note = ({ metadata: { name } }) => void (name.startsWith('marker') || runs.push(name));
  const written = () => s.writes.filter((write) => !/marker|events/.test(write));
  const events = async () =>
    (await admin.client(Event).list(s)).map(
      (event) => `${event.type} ${event.reason} ${event.message} x${event.count}`,
    );
  return { ...s, objects, create, get, until, ready, settle, runs, note, written, events };
}

describe('status', () => {
  it('is written once, with conditions and generation, and neither reruns the key nor is written on restart', async () => {
    const t = await setUp();
    const part = widgetController({
      conditions: ['Built'],
      reconcile(widget, _, { conditions }) {
        t.note(widget);
        widget.status.size = widget.spec.size;
        widget.spec.size = 'never saved';
        conditions.markTrue('Built');
      },
    });
    const first = await t.start(part);
    await t.create('a', { size: 3 });
    await t.settle();
    expect(await t.get('a')).toMatchObject({
      spec: { size: 3 },
      status: { size: 3, observedGeneration: 1, conditions: [{ type: 'Built' }, { type: 'Ready', status: 'True' }] },
    });
    expect(t.runs).toEqual(['a']);
    await first.stop();
    await t.start(part);
    await t.settle();
    expect([t.runs, t.written()]).toEqual([['a', 'a'], ['PATCH widgets/a/status']]);

    await t.objects.patch(t.key('a'), { spec: { size: null } });
    await t.until('a', { status: { observedGeneration: 2 } });
    expect((await t.get('a')).status).not.toHaveProperty('size');
  });

  it('names a failure, as an Event does, and recovers', async () => {
    const t = await setUp();
    let broken = true;
    await t.start(
      widgetController({
        conditions: [],
        reconcile: () => (broken ? Promise.reject(new Error('no disk')) : undefined),
      }),
    );
    await t.create('a');
    await t.ready('a', { status: 'Unknown', reason: 'InternalError', message: 'no disk' });
    await expect.poll(t.events).toEqual([expect.stringMatching(/^Warning InternalError no disk x([3-9]|\d\d)$/)]);
    broken = false;
    await t.ready('a', { status: 'True' });
    expect(t.written()).toHaveLength(2);
  });

  it('names a run that passed its deadline', async () => {
    const t = await setUp();
    await t.start(widgetController({ conditions: [], timeoutMs: 20, reconcile: () => new Promise(() => {}) }));
    await t.create('a');
    await t.ready('a', { message: expect.stringContaining('did not end within') });
  });

  it("survives a conflict, keeps the other writer's part, and then runs on their change", async () => {
    const t = await setUp();
    const other = { type: 'Other', status: 'True' };
    const seen = [];
    const reconcile = async (widget) => {
      if (seen.push(widget.status.id) > 1) return;
      await t.objects.patchStatus(t.key('a'), { status: { theirs: 1, conditions: [other] } });
      widget.status.id = 'made once';
    };
    await t.start(widgetController({ conditions: [], reconcile }));
    await t.create('a');
    await t.until('a', { status: { id: 'made once', theirs: 1, conditions: [other, { type: 'Ready' }] } });
    await expect.poll(() => seen).toEqual([undefined, 'made once']);
  });

  it("goes on from the author's own write to the object, without a conflict", async () => {
    const t = await setUp();
    const reconcile = async ({ metadata }, { widgets }) => {
      if (!metadata.labels) await widgets.patch(metadata, { metadata: { labels: { seen: 'yes' } } });
    };
    await t.start(widgetController({ inject: { widgets: client(Widget, { verbs: ['patch'] }) }, reconcile }));
    await t.create('a');
    await t.settle();
    expect(t.written()).toEqual(['PATCH widgets/a', 'PATCH widgets/a/status']);
  });

  it('never lands on another object of the same name', async () => {
    const t = await setUp();
    const reconcile = async (widget) => {
      if (!widget.spec.old) return;
      await t.objects.delete(t.key('a'));
      await t.create('a');
      widget.status.old = true;
    };
    await t.start(widgetController({ reconcile }));
    await t.create('a', { old: true });
    await t.settle();
    expect((await t.get('a')).status).toEqual({ observedGeneration: 1 });
  });

  it('settles on a kind without a status subresource', async () => {
    const t = await setUp(Plain);
    await t.start(reconcilerFor(Plain)({ conditions: [], reconcile: t.note }));
    await t.create('a');
    await t.settle();
    await t.objects.patch(t.key('a'), { metadata: { labels: { poke: 'x' } } });
    await t.settle();
    expect(await t.get('a')).toMatchObject({ metadata: { generation: 2 }, status: { observedGeneration: 2 } });
    expect([t.runs, t.written()]).toEqual([['a', 'a'], ['PATCH plains/a']]);
  });

  it('is not written again because the server prunes a field', async () => {
    const t = await setUp(Strict);
    const reconcile = (object) => {
      t.note(object);
      Object.assign(object.status, { kept: 'yes', pruned: 1 });
    };
    await t.start(reconcilerFor(Strict)({ reconcile }));
    await t.create('a');
    await t.settle();
    await t.objects.patch(t.key('a'), { metadata: { labels: { poke: 'x' } } });
    await t.settle();
    expect([t.runs, t.written()]).toEqual([['a', 'a'], ['PATCH stricts/a/status']]);
  });

  it('is refused, not lost in silence, when the controller does not write it', async () => {
    const t = await setUp();
    await t.start(widgetController({ status: false, reconcile: (widget) => void (widget.status.x = 1) }));
    await t.create('a');
    await expect.poll(() => t.lines[0]?.error.message).toContain('"status": true');
  });
});

describe('the finalizer', () => {
  it("is there before the first reconcile, and goes without disturbing others'", async () => {
    const t = await setUp();
    const seen = [];
    await t.start(
      widgetController({
        reconcile: ({ metadata }) => void seen.push(metadata.finalizers),
        finalize: () => void seen.push('finalized'),
      }),
    );
    await t.create('a', {}, { finalizers: ['z.example/z'] });
    await t.until('a', { status: {} });
    await t.objects.jsonPatch(t.key('a'), [{ op: 'add', path: '/metadata/finalizers/-', value: 'a.example/a' }]);
    await t.objects.delete(t.key('a'));
    await t.until('a', { metadata: { finalizers: ['z.example/z', 'a.example/a'] } });
    expect([seen[0], seen.at(-1)]).toEqual([['z.example/z', FINALIZER], 'finalized']);
    await expect.poll(t.events).toEqual([`Normal FinalizerUpdate Added the finalizer ${FINALIZER} x1`]);
  });

  it('stays through failures, even permanent ones, and delays, and the object no longer needs to pass the filter', async () => {
    const t = await setUp();
    const steps = [
      () => Promise.reject(new Error('x')),
      () => Promise.reject(new PermanentError('y')),
      () => requeueAfter(1),
      () => {},
    ];
    await t.create('a', {}, { finalizers: [FINALIZER] });
    await t.objects.delete(t.key('a'));
    await t.start(
      widgetController({ conditions: [], filter: () => false, reconcile() {}, finalize: () => steps.shift()() }),
    );
    await expect.poll(() => t.get('a')).toBeUndefined();
    expect(steps).toEqual([]);
  });

  it('is not put on an object that fails the filter', async () => {
    const t = await setUp();
    await t.start(widgetController({ filter: ({ spec }) => !spec.foreign, reconcile: t.note, finalize() {} }));
    await t.create('a', { foreign: true });
    await t.settle();
    expect([t.runs, t.written()]).toEqual([[], []]);
  });
});

describe('what runs a key', () => {
  const maps = lister(ConfigMap);
  @injectable()
  class Widgets {
    maps;
    constructor(@inject(maps) given) {
      this.maps = given;
    }
    reconcile(widget) {
      widget.status.text = this.maps.get(widget.metadata)?.data.text ?? 'none';
    }
  }
  const asFunction = (widget, given, context) => new Widgets(given.maps).reconcile(widget, context);

  it.each([
    { form: 'function', options: { inject: { maps }, reconcile: asFunction } },
    { form: 'class', options: { reconciler: Widgets } },
  ])('a read in the $form form, even one in vain', async ({ options }) => {
    const t = await setUp();
    await t.start(widgetController(options));
    await t.create('a');
    await t.until('a', { status: { text: 'none' } });
    await admin.client(ConfigMap).create({ metadata: t.key('a'), data: { text: 'one' } });
    await t.until('a', { status: { text: 'one' } });
    await admin.client(ConfigMap).delete(t.key('a'));
    await t.until('a', { status: { text: 'none' } });
  });

  it('nothing, until the cache shows what its last run wrote', async () => {
    const t = await setUp();
    const seen = [];
    const wakes = new Subject();
    let release;
    await t.start(
      widgetController({
        inject: { maps, writer: client(ConfigMap, { verbs: ['create'] }) },
        wakeOn: [token('wakes', { value: wakes })],
        async reconcile({ metadata }, given) {
          if (metadata.name === 'witness') return void seen.push('witness');
          const count = given.maps.list(t).length;
          seen.push(count);
          if (count > 0) return;
          release = t.holdWatches();
          await given.writer.create({ metadata: { namespace: t.namespace, generateName: 'random-' } });
          wakes.next(t.key('a'));
          wakes.next(t.key('witness'));
        },
      }),
    );
    await t.create('witness');
    await t.until('witness', { status: {} });
    await t.create('a');
    await expect.poll(() => seen).toEqual(['witness', 0, 'witness']);
    release();
    await expect.poll(() => seen).toEqual(['witness', 0, 'witness', 1]);
  });

  it('owners, labels and filtered resyncs, and only those named', async () => {
    const t = await setUp();
    const everything = new Subject();
    const [a, b] = [await t.create('a'), await t.create('b', { tier: 'gold' })];
    const wakeOn = [
      wakeOwner(informer(ConfigMap)),
      wakeByLabel(informer(ConfigMap), { name: 'widget' }),
      wakeAll(token('everything', { value: everything }), ({ spec }) => spec.tier === 'gold'),
    ];
    await t.start(widgetController({ wakeOn, reconcile: t.note }));
    await t.settle();
    t.runs.length = 0;
    const ownedBy = ({ apiVersion, metadata: { name, uid } }, kind) => [
      { apiVersion, kind, name, uid, controller: true },
    ];
    const map = (name, metadata) => admin.client(ConfigMap).create({ metadata: { ...t.key(name), ...metadata } });
    await map('other-kind', { ownerReferences: ownedBy(b, 'Gadget') });
    await map('owned', { ownerReferences: ownedBy(a, 'Widget') });
    await expect.poll(() => t.runs).toEqual(['a']);
    await map('labelled', { labels: { widget: 'b' } });
    await expect.poll(() => t.runs).toEqual(['a', 'b']);
    await admin.client(ConfigMap).patch(t.key('labelled'), { metadata: { labels: { widget: 'a' } } });
    await expect.poll(() => t.runs).toEqual(['a', 'b', 'b', 'a']);
    everything.next();
    await t.settle();
    expect(t.runs.slice(4)).toEqual(['b']);
  });

  it('a source outside Kubernetes, also after it has failed', async () => {
    const t = await setUp();
    let current;
    await t.create('a');
    await t.start(
      widgetController({
        wakeOn: [token('queue', { value: defer(() => (current = new Subject())) })],
        reconcile: t.note,
      }),
    );
    await t.settle();
    current.error(new Error('connection lost'));
    await expect.poll(() => t.runs).toEqual(['a', 'a']);
    current.next(`${t.namespace}/a`);
    await expect.poll(() => t.runs).toEqual(['a', 'a', 'a']);
  });

  it('on a replica that does not own it: observe and deleted, which cannot write', async () => {
    const t = await setUp();
    const seen = [];
    const part = widgetController({
      inject: { writer: client(ConfigMap, { verbs: ['create'] }) },
      reconcile: () => void seen.push('reconcile'),
      observe: (_, { writer }) =>
        writer.create({ metadata: t.key('x') }).catch(({ message }) => void seen.push(message)),
      deleted: ({ name }) => void seen.push(`deleted ${name}`),
    });
    await t.start(part, provide(leadership, { value: { join() {} } }));
    await t.create('a');
    await expect.poll(() => seen).toEqual([expect.stringContaining('only observes')]);
    await t.objects.delete(t.key('a'));
    await expect.poll(() => seen.slice(1)).toEqual(['deleted a']);
    expect(t.writes).toEqual([]);
  });
});

describe('a wrong description', () => {
  const reconcile = () => {};
  it.each([
    [Widget, {}, 'give it a "reconcile"'],
    [Widget, { reconcile, name: 'My Widgets' }, 'lower-case letters'],
    [Widget, { reconcile, workers: 0 }, '"workers" must be 1 or more'],
    [Widget, { reconcile, finalizer: 'a/b' }, 'has no "finalize"'],
    [Widget, { reconcile, finalize: reconcile, whileDeleting: true }, 'takes the place of "finalize"'],
    [ConfigMap, { reconcile, finalize: reconcile }, 'Name its "finalizer"'],
    [ConfigMap, { reconcile, conditions: [] }, 'nowhere to keep them'],
  ])('is refused at once: %#', (kind, options, message) => {
    expect(() => reconcilerFor(kind)(options)).toThrow(message);
  });

  it('is refused at start-up when two controllers share a name or a finalizer', async () => {
    const t = await setUp();
    const make = (name) => widgetController({ name, reconcile, finalize: reconcile });
    await expect(t.start([make('a'), make('a')])).rejects.toThrow('Two controllers have the name "a"');
    await expect(t.start([make('a'), make('b')])).rejects.toThrow(`the finalizer ${FINALIZER}`);
  });
});
