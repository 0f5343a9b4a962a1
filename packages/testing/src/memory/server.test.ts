import { ApiError, Cluster, ConnectionError, defineKind } from '@keelson/kube';
import {
  ConfigMap,
  CustomResourceDefinition,
  Namespace,
  ServiceAccount,
  SubjectAccessReview,
} from '@keelson/kube/kinds';
import { describe, expect, it } from 'vitest';
import { ManualClock } from '../manual-clock.js';
import { Widget } from './fixtures/widget.js';
import { events, pathOf } from './fixtures/wire.js';
import { MemoryServer, NotModelledError } from './index.js';

const key = (name) => ({ namespace: 'default', name });
const map = (name, more = {}) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { ...key(name), ...more } });
const at = (rest) => pathOf(ConfigMap, 'default', rest);

function setUp(options = {}) {
  const clock = new ManualClock();
  const server = new MemoryServer({ clock, random: () => 0.5, ...options });
  const cluster = new Cluster({ transport: server.transport('ann'), clock });
  return { server, clock, cluster, maps: cluster.client(ConfigMap) };
}

function watching(server, query) {
  const seen = [];
  const sink = {
    event: ({ type, object }) => seen.push(`${type} ${object.code ?? object.metadata.resourceVersion}`),
    end: () => seen.push('end'),
  };
  return { seen, watch: server.watch({ method: 'GET', path: at(`?watch=true&${query}`) }, sink) };
}

it('takes names, UIDs and times from what it is given', async () => {
  const make = () => setUp().maps.create(map('', { generateName: 'a-' }));
  const first = await make();
  expect(await make()).toEqual(first);
  expect(Date.parse(first.metadata.creationTimestamp)).toBe(new ManualClock().now());
});

it('tells who changed what, and is silent about writes that change nothing', async () => {
  const { server, clock, maps } = setUp();
  const commits = [];
  server.onCommit(({ user, verb, before, after }) => commits.push([user, verb, before?.data, after?.data]));
  await maps.apply({ ...map('a'), data: { a: '1' } });
  clock.advance(5000);
  await maps.apply({ ...map('a'), data: { a: '1' } });
  await maps.delete(key('a'));
  expect(commits).toEqual([
    ['ann', 'apply', undefined, { a: '1' }],
    ['ann', 'delete', { a: '1' }, undefined],
  ]);
});

it('seeds an object as it is given, and leaves the original alone', () => {
  const given = {
    apiVersion: Widget.apiVersion,
    kind: 'Widget',
    metadata: { namespace: 'shop', name: 'a', uid: 'u', generation: 7 },
    spec: {},
    status: { a: 'x' },
  };
  const { server } = setUp({ kinds: [Widget], objects: [given] });
  expect(server.list(Widget)).toMatchObject([{ ...given, spec: { size: 1 } }]);
  expect(server.get(Namespace, { name: 'shop' })).toBeDefined();
  expect(Object.isFrozen(given.status)).toBe(false);
  expect(() => setUp({ objects: [given] })).toThrow('Add its Kind to `kinds`');
});

it('serves the kind of a CRD that is created', async () => {
  const { cluster } = setUp();
  await expect(cluster.client(Widget).list()).rejects.toMatchObject({ code: 404 });
  await cluster.client(CustomResourceDefinition).create(Widget.crd);
  expect((await cluster.client(Widget).create({ metadata: key('a'), spec: {} })).spec).toEqual({ size: 1 });
});

describe('history', () => {
  it('is gone after compaction, but not for an open watch', () => {
    const { server } = setUp({ objects: [map('a'), map('b')] });
    const from = server.version;
    const { continue: token } = server.handle({ method: 'GET', path: at('?limit=1') }).body.metadata;
    const open = watching(server, `resourceVersion=${from}`);
    server.seed(map('c'));
    server.compact();
    server.seed(map('d'));
    expect(open.seen).toEqual([`ADDED ${from + 1}`, `ADDED ${from + 2}`]);
    expect(watching(server, `resourceVersion=${from}`).seen).toEqual(['ERROR 410', 'end']);
    expect(watching(server, `resourceVersion=${from + 1}`).seen).toEqual([`ADDED ${from + 2}`]);
    expect(server.handle({ method: 'GET', path: at(`?limit=1&continue=${token}`) }).status).toBe(410);
  });

  it('is marked after a streaming list, and before a watch ends', () => {
    const { server, clock } = setUp({ objects: [map('a')] });
    const from = server.version;
    const { seen } = watching(
      server,
      'sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true&timeoutSeconds=5',
    );
    server.seed({ ...map('other'), kind: 'Secret' });
    clock.advance(5000);
    expect(seen).toEqual([`ADDED ${from}`, `BOOKMARK ${from}`, `BOOKMARK ${from + 1}`, 'end']);
  });

  it('reaches a watch in order when a listener writes', () => {
    const { server } = setUp();
    const from = server.version;
    server.onCommit(({ after }) => after.metadata.name === 'a' && server.seed(map('b')));
    const { seen } = watching(server, '');
    server.seed(map('a'));
    expect(seen).toEqual([`ADDED ${from + 1}`, `ADDED ${from + 2}`]);
  });
});

describe('garbage', () => {
  const child = map('child', { ownerReferences: [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'gone', uid: 'u' }] });

  it('waits for its step, which looks again before it acts', () => {
    const { server } = setUp({ garbageCollection: 'manual', objects: [child] });
    const [step] = server.garbage();
    expect(step.description).toBe('delete ConfigMap default/child');
    server.seed(map('child'));
    step.run();
    expect(server.list(ConfigMap)).toHaveLength(1);
    server.seed(child);
    server.garbage()[0].run();
    expect([server.list(ConfigMap), server.garbage()]).toEqual([[], []]);
  });

  it('includes a namespace, once it is empty', async () => {
    const { server, cluster, maps } = setUp({ objects: [map('a', { namespace: 'shop', finalizers: ['a.dev/x'] })] });
    await cluster.client(Namespace).delete({ name: 'shop' });
    expect(server.get(Namespace, { name: 'shop' })).toBeDefined();
    await maps.patch({ namespace: 'shop', name: 'a' }, { metadata: { finalizers: null } });
    expect(server.get(Namespace, { name: 'shop' })).toBeUndefined();
  });
});

describe('admission', () => {
  it('changes and refuses objects', async () => {
    const mutate = ({ object, user }) => object && { ...object, data: { user } };
    const validate = async ({ operation }) => {
      if (operation === 'DELETE') throw new ApiError('no', { code: 403, reason: 'Forbidden' });
    };
    const { maps } = setUp({ admission: { mutate, validate } });
    expect((await maps.create(map('a'))).data).toEqual({ user: 'ann' });
    await expect(maps.delete(key('a'))).rejects.toMatchObject({ code: 403 });
  });

  it('loses no write that happens meanwhile', async () => {
    const { server, maps } = setUp({ objects: [map('a')] });
    server.admission = {
      validate: async ({ old }) => void (old.data || server.seed({ ...map('a'), data: { theirs: '1' } })),
    };
    expect((await maps.patch(key('a'), { data: { ours: '1' } })).data).toEqual({ theirs: '1', ours: '1' });
  });
});

it('answers reviews by its hook, and stores none', async () => {
  const review = ({ parent }) => (parent ? { token: parent.metadata.name } : { allowed: true });
  const { server, cluster } = setUp({ review, objects: [{ ...map('a'), kind: 'ServiceAccount' }] });
  expect((await cluster.client(SubjectAccessReview).create({ metadata: {}, spec: {} })).status).toEqual({
    allowed: true,
  });
  expect(await cluster.client(ServiceAccount).createSubresource(key('a'), 'token', {})).toEqual({
    status: { token: 'a' },
  });
  expect(server.list(SubjectAccessReview)).toEqual([]);
});

it.each([
  {
    what: 'strategic-merge-patch',
    method: 'PATCH',
    path: at('/a'),
    contentType: 'application/strategic-merge-patch+json',
  },
  { what: 'pods/proxy', method: 'GET', path: '/api/v1/namespaces/default/pods/a/proxy' },
  { what: 'endpoints of v1', method: 'GET', path: '/api/v1/endpoints' },
  { what: 'deleting a collection', method: 'DELETE', path: at('') },
  { what: 'fieldValidation', method: 'POST', path: at('?fieldValidation=Strict') },
  { what: 'as=Table', method: 'GET', path: at(''), accept: 'application/json;as=Table;g=meta.k8s.io;v=v1' },
  { what: 'subjectaccessreviews', method: 'POST', path: pathOf(SubjectAccessReview, '') },
  { what: '/healthz', method: 'GET', path: '/healthz' },
])('does not guess at $what, and remembers that it was asked', ({ what, ...request }) => {
  const { server } = setUp({ objects: [map('a')] });
  expect(server.handle({ ...request, body: '{}' }).status).toBe(501);
  expect(() => server.assertModelled()).toThrow(NotModelledError);
  expect(server.unmodelled[0].message).toContain(what);
});

it('keeps every field of a kind that has no CRD', async () => {
  const Thing = defineKind({ group: 'a.dev', version: 'v1', kind: 'Thing', plural: 'things', namespaced: false });
  const { cluster } = setUp({ kinds: [Thing] });
  expect(await cluster.client(Thing).create({ metadata: { name: 'a' }, any: { thing: [] } })).toMatchObject({
    any: { thing: [] },
  });
});

it('breaks the watches of a closed transport, and no others', async () => {
  const { server } = setUp({ objects: [map('a')] });
  const [closing, staying] = [server.transport(), server.transport()];
  const { body } = await closing.watch({ method: 'GET', path: at('?watch=true') });
  await closing.close();
  await expect(body[Symbol.asyncIterator]().next()).rejects.toThrow(ConnectionError);
  expect(await events(staying, at('?watch=true'), () => true)).toMatchObject([{ type: 'ADDED' }]);
});
