import { ManualClock } from '@keelson/testing';
import { describe, expect, it } from 'vitest';
import { Replica, revision, workload } from '../fixtures/replica.js';
import { formatTouch, touchAnnotation, touchManager } from './touch.js';
import { WorkloadAdmission } from './workload-admission.js';

function admit(replica, object, old?, clock = new ManualClock()) {
  const request = {
    old,
    resource: {},
    namespace: 'shop',
    signal: new AbortController().signal,
    log: { warn() {} },
    warn() {},
  };
  return new WorkloadAdmission(replica.catalog, clock).admit(object, request);
}

function touched(object, version, id = 'GoogleCloudSQLBinding.bindings.mattmoor.dev/db', touchPatch?) {
  const touch = formatTouch([{ id, revision: { resourceVersion: String(version) } }], touchPatch);
  const annotations = { ...object.metadata.annotations, [touchAnnotation]: touch };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

const boundAt = (version) => admit(new Replica(revision(version)), workload());
const versionIn = (object) => object.spec.template.spec.containers[0].env?.[0].value;

describe.each([
  { view: 'has not seen the binding', seen: [] },
  { view: 'has an earlier spec', seen: [revision(1)] },
  { view: 'has an earlier subject', seen: [revision(1, { subject: 'other' })] },
])('a replica that $view', ({ seen }) => {
  it('leaves what a newer one bound', async () => {
    const bound = await boundAt(2);
    expect(await admit(new Replica(...seen), bound, bound)).toEqual(bound);
  });

  it('puts it back when the workload is replaced', async () => {
    const bound = await boundAt(2);
    expect(await admit(new Replica(...seen), workload(), bound)).toEqual(bound);
  });
});

it('does not bind again what a newer replica unbound', async () => {
  expect(await admit(new Replica(revision(1)), workload(), workload())).toEqual(workload());
});

it('binds in the very write that ends a clash or an opt-out', async () => {
  const replica = new Replica(revision(1));
  replica.catalog.admits = (_namespace, { metadata }) => !metadata.labels;
  const [clashing, optedOut] = [workload(), workload()];
  clashing.spec.template.spec.containers[0].env = [{ name: 'VERSION', value: 'mine' }];
  optedOut.metadata.labels = { exclude: 'true' };
  for (const old of [clashing, optedOut]) {
    expect(await admit(replica, old, old)).toEqual(old);
    expect((await admit(replica, workload(), old)).spec).toEqual((await boundAt(1)).spec);
  }
});

it('removes a binding that it has seen go', async () => {
  const replica = new Replica(revision(1));
  replica.see(revision(2), 'deleted');
  const bound = await boundAt(1);
  expect(await admit(replica, bound, bound)).toEqual(workload());
});

it('removes a binding that is being deleted, whatever version the record claims', async () => {
  const bound = await boundAt(999);
  expect(await admit(new Replica(revision(2, { deleting: true })), bound, bound)).toEqual(workload());
});

it('acts on a touch once it knows what the reconciler knew', async () => {
  const [replica, clock, bound] = [new Replica(revision(1)), new ManualClock(), await boundAt(1)];
  const reply = admit(replica, touched(bound, 2), bound, clock);
  await clock.advanceAsync(500);
  replica.see(revision(2, { deleting: true }));
  await clock.advanceAsync(100);
  expect(await reply).toEqual(workload());
});

it("only takes the touch off, and lets the reconciler's patch pass, when it stays behind", async () => {
  const [replica, clock, bound] = [new Replica(revision(1)), new ManualClock(), await boundAt(1)];
  const stored = touched(bound, 2);
  const replies = Promise.all([admit(replica, stored, bound, clock), admit(replica, workload(), stored, clock)]);
  await clock.advanceAsync(2000);
  expect(await replies).toEqual([bound, workload()]);
});

it('applies the patch in a touch while it is behind, but only for the stored version', async () => {
  const [replica, clock, bound] = [new Replica(revision(1)), new ManualClock(), await boundAt(1)];
  const changes = [{ op: 'add', path: '/spec/paused', value: true }];
  const touchPatches = [
    { resourceVersion: '100', changes },
    { resourceVersion: '99', changes },
    { resourceVersion: '100', changes: [{ op: 'remove', path: '/no/such' }] },
  ];
  const replies = Promise.all(
    touchPatches.map((each) => admit(replica, touched(bound, 2, undefined, each), bound, clock)),
  );
  await clock.advanceAsync(2000);
  expect(await replies).toEqual([{ ...bound, spec: { ...bound.spec, paused: true } }, bound, bound]);
});

describe('the second call for a touch', () => {
  const stamped = (object) => ({ ...object, metadata: { ...object.metadata, labels: { stamp: '1' } } });
  const views = [[], [revision(1)], [revision(2)], [revision(3)], [revision(3, { deleting: true })]];
  const again = (seen, object, old) =>
    new WorkloadAdmission(new Replica(...seen).catalog, new ManualClock()).admit(object, {
      old,
      fieldManager: touchManager,
      resource: {},
      namespace: 'shop',
    });

  it('keeps what the first bound or unbound, whichever replica answers', async () => {
    const [first, second] = [await boundAt(1), await boundAt(2)];
    for (const [old, decided] of [
      [workload(), second],
      [first, second],
      [first, first],
      [second, workload()],
    ]) {
      for (const seen of views) expect(await again(seen, stamped(decided), old)).toEqual(stamped(decided));
    }
  });

  it('binds a container that was injected after the first', async () => {
    const injected = structuredClone(await boundAt(2));
    injected.spec.template.spec.containers.unshift({ name: 'mesh' });
    expect(versionIn(await again([revision(2)], injected, workload()))).toBe('2');
    expect(await again([revision(3)], injected, workload())).toMatchObject({
      spec: { template: { spec: injected.spec.template.spec } },
    });
  });
});

it('applies no patch in a touch to a list whose items an earlier webhook has moved', async () => {
  const [replica, clock, bound] = [new Replica(revision(1)), new ManualClock(), await boundAt(1)];
  const changes = [{ op: 'add', path: '/spec/template/spec/containers/0/image', value: 'app:2' }];
  const injected = structuredClone(bound);
  injected.spec.template.spec.containers.unshift({ name: 'mesh' });
  const reply = admit(replica, touched(injected, 2, undefined, { resourceVersion: '100', changes }), bound, clock);
  await clock.advanceAsync(2000);
  expect(await reply).toEqual(injected);
});

it("leaves another program's touch in place", async () => {
  const object = touched(workload(), 1, 'Other.example.com/db');
  expect(await admit(new Replica(), object, workload())).toEqual(object);
});

it('gives a new workload a while for its binding to be resolved, and then warns', async () => {
  const [clock, warnings] = [new ManualClock(), []];
  const catalog = Object.assign(new Replica().catalog, {
    selecting: () => [{ id: 'Sink.example.com/s', resolving: true }],
  });
  const request = { resource: {}, namespace: 'shop', warn: (text) => warnings.push(text) };
  const reply = new WorkloadAdmission(catalog, clock).admit(workload(), request);
  await clock.advanceAsync(4900);
  expect(warnings).toEqual([]);
  await clock.advanceAsync(100);
  expect(await reply).toEqual(workload());
  expect(warnings).toEqual([expect.stringContaining('this Deployment starts without it')]);
});

it('reads bindings live for a new Job, and for no other workload', async () => {
  const replica = new Replica();
  replica.stored = [revision(3, { kind: 'Job' })];
  await admit(replica, workload());
  expect(replica.reads).toBe(0);
  expect(versionIn(await admit(replica, workload('Job')))).toBe('3');
});
