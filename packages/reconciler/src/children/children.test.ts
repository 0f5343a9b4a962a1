import { ConfigMap, Deployment, Secret } from '@keelson/kube/kinds';
import { eventually, startControlPlane } from '@keelson/testing';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { adminOf, stage, testKind } from '../fixtures/harness.js';
import { children, reconcilerFor } from '../index.js';

const Parent = testKind('Parent');

let plane, admin;
beforeAll(async () => {
  plane = await startControlPlane();
  admin = await adminOf(plane, [Parent]);
});
afterAll(async () => {
  await admin?.close();
  await plane?.stop();
});

/** A Parent's spec lists its children. */
async function setUp(kind, method = 'set') {
  const s = await stage(plane, admin);
  const parents = admin.client(Parent);
  const part = (name = 'parent', field = 'wanted') =>
    reconcilerFor(Parent)({
      name,
      ...(field === 'wanted' ? { conditions: [] } : { status: false }),
      inject: { kids: children(kind) },
      async reconcile({ spec }, { kids }) {
        if (method === 'set') await kids.set(spec[field] ?? []);
        else for (const child of spec[field]) await kids.apply(child);
      },
    });
  const container = await s.start(part());
  let round = 0;
  const want = async (wanted, more) => {
    const { metadata } = await parents.apply({ metadata: s.key('p'), spec: { wanted, round: ++round, ...more } });
    return await eventually(async () => {
      const { status } = await parents.get(metadata);
      expect(status.observedGeneration).toBe(metadata.generation);
      return status.conditions[0];
    });
  };
  const kids = admin.client(kind);
  const names = async () => (await kids.list(s)).map(({ metadata }) => metadata.name);
  const written = () => s.writes.filter((write) => write.includes(kind.plural));
  return { ...s, part, container, want, kids, names, written, get: (name) => kids.get(s.key(name)) };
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
