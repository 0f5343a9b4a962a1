import { informer } from '@keelson/injection';
import { parseJson, stringifyJson } from '@keelson/kube';
import { ConfigMap, Deployment, NetworkPolicy, Pod, Secret, Service, ServiceAccount } from '@keelson/kube/kinds';
import { eventually, startControlPlane } from '@keelson/testing';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { adminOf, stage, testKind } from '../fixtures/harness.js';
import { children, reconcilerFor } from '../index.js';
import { ofThisProgram } from '../program-label.js';

const [Parent, Counter] = [testKind('Parent'), testKind('Counter')];
const Guarded = testKind('Guarded');
Guarded.crd.spec.versions[0].schema.openAPIV3Schema.properties.spec = {
  type: 'object',
  properties: Object.fromEntries(['approver', 'bucket', 'disk', 'note'].map((name) => [name, { type: 'string' }])),
  'x-kubernetes-validations': [{ rule: '!has(self.bucket) || (has(self.approver) && !has(self.disk))' }],
};

let plane, admin;
beforeAll(async () => {
  plane = await startControlPlane();
  admin = await adminOf(plane, [Parent, Counter, Guarded]);
});
afterAll(async () => {
  await admin?.close();
  await plane?.stop();
});

/** A Parent's spec lists its children. */
async function setUp(kind, method = 'set', more = {}) {
  const s = await stage(plane, admin);
  const parents = admin.client(Parent);
  const part = (name = 'parent', field = 'wanted') =>
    reconcilerFor(Parent)({
      name,
      ...(field === 'wanted' ? { conditions: [] } : { status: false }),
      inject: { kids: children(kind), ...more },
      async reconcile({ spec }, { kids, ...given }) {
        if (typeof method === 'function') await method(kids, spec, given);
        else if (method === 'set') await kids.set(spec[field] ?? []);
        else for (const child of spec[field]) await kids.apply(child);
      },
    });
  const container = await s.start(part());
  let round = 0;
  const want = async (wanted, rest) => {
    const { metadata } = await parents.apply({ metadata: s.key('p'), spec: { wanted, round: ++round, ...rest } });
    return await eventually(async () => {
      const { status } = await parents.get(metadata);
      expect(status.observedGeneration).toBe(metadata.generation);
      return status.conditions[0];
    });
  };
  const kids = admin.client(kind);
  const names = async () => (await kids.list(s)).map(({ metadata }) => metadata.name);
  const written = () => s.writes.filter((write) => write.includes(kind.plural));
  return { ...s, parents, part, container, want, kids, names, written, get: (name) => kids.get(s.key(name)) };
}

const map = (name, data = { a: '1' }) => ({ metadata: { name }, data });
const deployment = (container) => ({
  metadata: { name: 'web' },
  spec: {
    selector: { matchLabels: { app: 'web' } },
    template: {
      metadata: { labels: { app: 'web' }, annotations: {} },
      spec: { containers: [{ name: 'web', image: 'web:1', env: [], ports: [{ containerPort: 80 }], ...container }] },
    },
  },
});

it('creates a child with its owner, and sends nothing more for server defaults, even after a restart', async () => {
  const t = await setUp(Deployment);
  await t.want([deployment()]);
  expect((await t.get('web')).metadata.ownerReferences).toMatchObject([
    { kind: 'Parent', name: 'p', controller: true },
  ]);
  await t.container.stop();
  await t.start(t.part());
  await t.kids.patch(t.key('web'), { spec: { replicas: 7 } });
  await t.want([deployment()]);
  expect([t.written(), (await t.get('web')).spec.replicas]).toEqual([['PATCH deployments/web'], 7]);
});

it('sends nothing more for what the server rewrites, and still repairs it', async () => {
  const t = await setUp(Deployment);
  const wanted = [deployment({ resources: { limits: { cpu: '0.5' } }, stdin: false })];
  await t.want(wanted);
  await t.want(wanted);
  expect(t.written()).toHaveLength(1);
  const path = '/spec/template/spec/containers/0/resources/limits/cpu';
  await t.kids.jsonPatch(t.key('web'), [{ op: 'replace', path, value: '2' }]);
  await expect
    .poll(async () => (await t.get('web')).spec.template.spec.containers[0].resources.limits.cpu)
    .toBe('500m');
});

it.each([
  { title: 'an edit', harm: (t) => t.kids.patch(t.key('a'), { data: { a: 'edited' } }) },
  { title: 'a deletion', harm: (t) => t.kids.delete(t.key('a')) },
  { title: 'the loss of its label', harm: (t) => t.kids.patch(t.key('a'), { metadata: { labels: null } }) },
])('repairs $title', async ({ harm }) => {
  const t = await setUp(ConfigMap);
  await t.want([map('a')]);
  await harm(t);
  await expect
    .poll(() => t.get('a'))
    .toMatchObject({ metadata: { labels: { 'keelson.dev/program': 'test' } }, data: { a: '1' } });
});

it("removes a field that is no longer wanted, and keeps others' fields", async () => {
  const t = await setUp(ConfigMap);
  await t.want([map('a', { a: '1', b: '2' })]);
  await t.kids.patch(t.key('a'), { data: { theirs: '3' } });
  await t.want([map('a')]);
  expect((await t.get('a')).data).toEqual({ a: '1', theirs: '3' });
});

it.each([
  { method: 'set', left: ['b'] },
  { method: 'apply', left: ['a', 'b'] },
])('$method leaves $left', async ({ method, left }) => {
  const t = await setUp(ConfigMap, method);
  await t.want([map('a'), map('b')]);
  await t.want([map('b')]);
  expect(await t.names()).toEqual(left);
});

it("prunes neither another controller's children, nor anything when a new child fails", async () => {
  const t = await setUp(ConfigMap);
  await t.start(t.part('second', 'others'));
  const others = [map('theirs')];
  await t.want([map('old')], { others });
  await expect.poll(t.names).toEqual(['old', 'theirs']);
  expect((await t.want([map('Not Valid'), map('new')], { others })).message).toContain('Invalid');
  expect(await t.names()).toEqual(['new', 'old', 'theirs']);
  await t.want([], { others });
  await expect.poll(t.names).toEqual(['theirs']);
  expect(t.written()).not.toContain('DELETE configmaps/theirs');
});

it.each([
  { whose: 'has no owner', metadata: {} },
  {
    whose: 'belongs to an earlier Parent p',
    metadata: {
      labels: { 'keelson.dev/program': 'test' },
      ownerReferences: [{ apiVersion: Parent.apiVersion, kind: 'Parent', name: 'p', uid: 'gone', controller: true }],
    },
  },
])('does not adopt an object that $whose', async ({ whose, metadata }) => {
  const t = await setUp(ConfigMap);
  const theirs = await t.kids.create({ metadata: { ...t.key('a'), ...metadata }, data: { a: 'theirs' } });
  expect((await t.want([map('a')])).message).toContain(`already exists and ${whose}`);
  expect(await t.get('a')).toEqual(theirs);
  await t.kids.delete(t.key('a'));
  await expect.poll(() => t.get('a')).toMatchObject({ data: { a: '1' } });
});

it("settles on a Secret's stringData, and stores nothing that depends on its values", async () => {
  const t = await setUp(Secret);
  const secret = (password) => [{ metadata: { name: 's' }, stringData: { password } }];
  await t.want(secret('one'));
  const { annotations } = (await t.get('s')).metadata;
  await t.want(secret('two'));
  await t.want(secret('two'));
  expect(await t.get('s')).toMatchObject({ metadata: { annotations }, data: { password: btoa('two') } });
  expect(t.written()).toHaveLength(2);
});

it.each([
  { wanted: [{ metadata: { generateName: 'x-' } }], message: 'needs a name' },
  { wanted: [{ metadata: { name: 'x', namespace: 'default' } }], message: 'no owners across namespaces' },
  { wanted: [map('x'), map('x')], message: 'twice' },
])('refuses a child: $message', async ({ wanted, message }) => {
  const t = await setUp(ConfigMap);
  expect(await t.want(wanted)).toMatchObject({ status: 'False', message: expect.stringContaining(message) });
  expect(t.written()).toEqual([]);
});

it('follows a change between two integers that round to the same number', async () => {
  const t = await setUp(Counter, (kids, { wanted }) => kids.apply({ metadata: { name: 'c' }, spec: { ...wanted } }));
  for (const text of ['{"n":9007199254740992}', '{"n":9007199254740993}', '{"n":9007199254740993}']) {
    await t.want(parseJson(text));
    expect(stringifyJson((await t.get('c')).spec)).toBe(text);
  }
  expect(t.written()).toHaveLength(2);
});

const service = (more) => ({ metadata: { name: 'web' }, spec: { ports: [{ name: 'http', port: 80 }], ...more } });

describe('beside other writers', () => {
  it('undoes an addition inside an atomic field, also one made while it was stopped', async () => {
    const t = await setUp(NetworkPolicy);
    const ingress = [{ from: [{ podSelector: { matchLabels: { role: 'web' } } }] }];
    await t.want([{ metadata: { name: 'web' }, spec: { podSelector: {}, ingress } }]);
    const asked = (await t.get('web')).spec;
    await t.kids.jsonPatch(t.key('web'), [{ op: 'add', path: '/spec/ingress/0/from/0/namespaceSelector', value: {} }]);
    await expect.poll(async () => (await t.get('web')).spec).toEqual(asked);
    await t.container.stop();
    await t.kids.patch(t.key('web'), { spec: { podSelector: { matchLabels: { spared: 'yes' } } } });
    await t.start(t.part());
    await expect.poll(async () => (await t.get('web')).spec).toEqual(asked);
  });

  it.each([
    { title: 'as usual', more: [] },
    { title: 'along with its managedFields', more: [{ op: 'replace', path: '/metadata/managedFields', value: [{}] }] },
  ])("repairs a port that was edited $title, and keeps another's port", async ({ more }) => {
    const t = await setUp(Service);
    await t.want([service({ selector: { app: 'web' } })]);
    await t.kids.jsonPatch(t.key('web'), [
      { op: 'replace', path: '/spec/ports/0/port', value: 81 },
      { op: 'add', path: '/spec/ports/-', value: { name: 'metrics', port: 90 } },
      ...more,
    ]);
    const ports = async () => (await t.get('web')).spec.ports.map(({ name, port }) => `${name} ${port}`).toSorted();
    await expect.poll(ports).toEqual(['http 80', 'metrics 90']);
    await t.want([service({ ports: [{ name: 'web', port: 82 }] })]);
    expect([await ports(), (await t.get('web')).spec.selector]).toEqual([['metrics 90', 'web 82'], undefined]);
  });

  it('removes a second variable of the same name, which would hide its own', async () => {
    const t = await setUp(Deployment);
    const env = [{ name: 'MODE', value: 'safe' }];
    await t.want([deployment({ env })]);
    const path = '/spec/template/spec/containers/0/env/-';
    await t.kids.jsonPatch(t.key('web'), [{ op: 'add', path, value: { name: 'MODE', value: 'open' } }]);
    await expect.poll(async () => (await t.get('web')).spec.template.spec.containers[0].env).toEqual(env);
  });

  it('keeps an addition that a rule requires, while it removes one that another rule refuses', async () => {
    const t = await setUp(Guarded);
    const guarded = (spec) => [{ metadata: { name: 'g' }, spec }];
    await t.want(guarded({}));
    await t.kids.patch(t.key('g'), { spec: { approver: 'me', disk: 'ssd', note: 'kept' } });
    await t.want(guarded({ bucket: 'b' }));
    expect((await t.get('g')).spec).toEqual({ approver: 'me', bucket: 'b', note: 'kept' });
  });

  it('removes only the addition that makes its change invalid, in the same rollout', async () => {
    const t = await setUp(Deployment);
    await t.want([deployment()]);
    const value = { requests: { cpu: '2', memory: '1Mi' } };
    const path = '/spec/template/spec/containers/0/resources';
    const { metadata } = await t.kids.jsonPatch(t.key('web'), [{ op: 'add', path, value }]);
    expect(await t.want([deployment({ resources: { limits: { cpu: '1' } } })])).toMatchObject({ status: 'True' });
    const child = await t.get('web');
    expect([child.metadata.generation, child.spec.template.spec.containers[0].resources]).toEqual([
      metadata.generation + 1,
      { limits: { cpu: '1' }, requests: { memory: '1Mi' } },
    ]);
  });

  it('names the field and the cause of what cannot change, removes nothing, and does not search again', async () => {
    const t = await setUp(Deployment);
    await t.want([deployment()]);
    const before = await t.kids.patch(t.key('web'), { spec: { minReadySeconds: 5 } });
    const moved = deployment();
    moved.spec.selector.matchLabels = moved.spec.template.metadata.labels = { app: 'other' };
    const message = expect.stringContaining('spec.selector: field is immutable');
    expect(await t.want([moved])).toMatchObject({ reason: 'ImmutableField', message });
    await t.want([moved]);
    const failures = () => t.lines.filter(({ level }) => level === 'error').length;
    const searched = t.written().length - failures();
    await t.want([moved]);
    // One apply may be on its way.
    expect(t.written().length - failures()).toBeLessThanOrEqual(searched + 1);
    expect(await t.get('web')).toEqual(before);
  });

  it("does not delete another's data to make room", async () => {
    const t = await setUp(ConfigMap);
    await t.want([map('a')]);
    const before = await t.kids.patch(t.key('a'), { data: { theirs: 'x'.repeat(1_040_000) } });
    expect(await t.want([map('a', { a: 'x'.repeat(20_000) })])).toMatchObject({ reason: 'Invalid' });
    expect((await t.get('a')).metadata).toEqual(before.metadata);
  });

  it('takes what admission adds to an atomic field as settled', async () => {
    const t = await setUp(Pod);
    await admin.client(ServiceAccount).apply({ metadata: t.key('default') });
    const tolerations = [{ key: 'ours', operator: 'Exists' }];
    const wanted = [
      { metadata: { name: 'web' }, spec: { containers: [{ name: 'web', image: 'web:1' }], tolerations } },
    ];
    await t.want(wanted);
    await t.kids.patchStatus(t.key('web'), { status: { message: 'waiting' } });
    await t.want(wanted);
    expect([(await t.get('web')).spec.tolerations.length, t.written().length]).toEqual([3, 1]);
  });

  it('sends nothing after a restart for defaults inside an atomic field, or for zero values', async () => {
    const t = await setUp(Deployment);
    const env = [{ name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }];
    const wanted = [deployment({ env, stdin: false, resources: {} })];
    await t.want(wanted);
    await t.container.stop();
    await t.kids.patch(t.key('web'), { spec: { template: { metadata: { annotations: { restartedAt: 'noon' } } } } });
    await t.start(t.part());
    await t.want(wanted);
    expect(t.written()).toHaveLength(1);
  });
});

describe('set', () => {
  const other = { other: children(ConfigMap, { blockDeletionOf: Parent }) };

  it.each([
    { title: 'an apply before it', steps: (set, kids) => [() => kids.apply(map('admin')), set] },
    { title: 'an apply after it', steps: (set, kids) => [set, () => kids.apply(map('admin'))] },
    { title: 'another set', steps: (set, kids) => [set, () => kids.set([map('admin')])] },
  ])('spares the child of $title', async ({ steps }) => {
    const reconcile = async (kids, { wanted }, given) => {
      for (const step of steps(() => kids.set(wanted), given.other)) await step();
    };
    const t = await setUp(ConfigMap, reconcile, other);
    await t.want([map('a'), map('b')]);
    await t.want([map('b')]);
    expect(await t.names()).toEqual(['admin', 'b']);
    expect(t.written().filter((write) => write.endsWith('admin'))).toEqual(['PATCH configmaps/admin']);
  });

  it('deletes nothing if the run fails before it has applied the rest', async () => {
    const t = await setUp(ConfigMap, async (kids, { wanted, fails }) => {
      await kids.set(wanted);
      if (fails) throw new Error('Not yet');
      await kids.apply(map('admin'));
    });
    await t.want([map('a')]);
    await t.want([], { fails: true });
    expect(await t.names()).toEqual(['a', 'admin']);
  });
});

describe('a generated password', () => {
  async function setUpLogin(pause = async () => {}) {
    const t = await setUp(Secret, async (kids, { wanted: data }) => {
      const password = kids.list()[0]?.data.password ?? btoa(crypto.randomUUID());
      await pause();
      await kids.set([{ metadata: { name: 'login' }, data: { password, ...data } }]);
    });
    await t.want({ user: btoa('me') });
    const original = await t.get('login');
    /** As a backup has it. */
    const saved = (name = 'login', change = {}) => {
      const { labels, annotations } = original.metadata;
      return { metadata: { ...t.key(name), labels, annotations, ...change }, data: original.data };
    };
    const lose = async () => {
      await t.container.stop();
      await t.parents.delete(t.key('p'));
      await t.kids.delete(t.key('login'));
    };
    const isKept = async (data = original.data) => {
      const { uid } = (await t.parents.get(t.key('p'))).metadata;
      const { labels, annotations } = original.metadata;
      const metadata = { labels, annotations, ownerReferences: [{ uid }] };
      await expect.poll(() => t.get('login')).toMatchObject({ metadata, data });
    };
    return { ...t, original, saved, lose, isKept };
  }

  it.each([
    { title: 'labels', metadata: { labels: null } },
    { title: 'annotations', metadata: { annotations: null } },
    { title: 'labels and annotations', metadata: { labels: null, annotations: null } },
    { title: 'ownerReferences', metadata: { ownerReferences: null } },
    { title: 'labels and ownerReferences', metadata: { labels: null, ownerReferences: null } },
  ])('survives the loss of its $title', async ({ metadata }) => {
    const t = await setUpLogin();
    await t.kids.patch(t.key('login'), { metadata });
    expect(await t.want({ user: btoa('me') })).toMatchObject({ status: 'True' });
    await t.isKept();
  });

  it.each([
    { title: 'that names its owner', annotations: (all) => all },
    {
      title: 'that names no owner',
      annotations: ({ 'keelson.dev/child': record }) => ({ 'keelson.dev/child': record }),
    },
  ])('survives a restore from a backup $title, and its keys can still be dropped', async ({ annotations }) => {
    const t = await setUpLogin();
    await t.lose();
    await t.kids.create(t.saved('login', { annotations: annotations(t.original.metadata.annotations) }));
    await t.kids.patch(t.key('login'), { data: { theirs: btoa('kept') } });
    await t.start(t.part());
    await t.want({ user: btoa('me') });
    await t.isKept();
    await t.want({});
    expect((await t.get('login')).data).toEqual({ password: t.original.data.password, theirs: btoa('kept') });
  });

  it('is adopted though the run applies it only when it is missing', async () => {
    const t = await setUp(Secret, async (kids) => {
      if (kids.list().length === 0)
        await kids.apply({ metadata: { name: 'login' }, stringData: { password: crypto.randomUUID() } });
    });
    await t.want([]);
    const { data, metadata } = await t.get('login');
    await t.kids.patch(t.key('login'), { metadata: { ownerReferences: null } });
    await expect
      .poll(() => t.get('login'))
      .toMatchObject({ data, metadata: { ownerReferences: metadata.ownerReferences } });
  });

  it('survives a restore that comes between list and apply', async () => {
    let pause;
    const t = await setUpLogin(() => pause?.());
    await t.lose();
    const secrets = informer(Secret, { selector: ofThisProgram, keepManagedFields: true });
    pause = async () => {
      pause = undefined;
      await t.kids.create(t.saved());
      await eventually(() => expect(container.get(secrets).size).toBe(1));
    };
    const container = await t.start(t.part());
    await t.want({ user: btoa('me') });
    await t.isKept();
  });

  it("is neither read from a copy nor taken from another owner's orphan", async () => {
    const t = await setUpLogin();
    const copy = await t.kids.create({ ...t.saved('a-copy'), data: { password: btoa('old') } });
    await t.want({ user: btoa('me') });
    await t.isKept();
    expect(await t.get('a-copy')).toEqual(copy);
    await t.lose();
    const orphan = await t.kids.create(t.saved());
    await t.start(t.part());
    await t.parents.create({ metadata: t.key('q'), spec: {} });
    await expect
      .poll(async () => (await t.parents.get(t.key('q'))).status?.conditions[0].message)
      .toContain('already exists and has no owner');
    expect(await t.get('login')).toEqual(orphan);
  });

  it('is not adopted by an owner that has been deleted since its run began', async () => {
    let pause;
    const t = await setUpLogin(() => pause?.());
    await t.container.stop();
    const orphan = await t.kids.patch(t.key('login'), { metadata: { ownerReferences: null } });
    pause = () => t.parents.delete(t.key('p'));
    await t.start(t.part());
    await expect.poll(() => t.lines.map(({ error }) => String(error)).join()).toContain('has been deleted');
    expect(await t.get('login')).toEqual(orphan);
  });
});

it('opens a child that names no owner without a write, and names it with the next', async () => {
  const t = await setUp(ConfigMap);
  await t.want([map('a')]);
  await t.container.stop();
  await t.kids.patch(t.key('a'), { metadata: { annotations: { 'keelson.dev/owner': null } } });
  await t.start(t.part());
  await t.want([map('a')]);
  expect(t.written()).toHaveLength(1);
  await t.want([map('a', { a: '2' })]);
  expect((await t.get('a')).metadata.annotations['keelson.dev/owner']).toBe('Parent.test.keelson.dev/p/a');
});
