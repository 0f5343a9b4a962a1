import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { clock, informer, provide } from '@keelson/injection';
import { defineKind, systemClock } from '@keelson/kube';
import { ConfigMap, Namespace } from '@keelson/kube/kinds';
import { reconcilerFor, requeueAfter, syncController } from '@keelson/reconciler';
import { eventually, MemoryServer } from '@keelson/testing';
import { lister } from '@keelson/tracker';
import { expect, it, onTestFinished } from 'vitest';
import { page, program, start } from '@keelson/runtime';

const status = { subresource: true, observedGeneration: true, conditions: 'knative' } as const;
const open = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
const version = {
  name: 'v1',
  served: true,
  storage: true,
  schema: { openAPIV3Schema: open },
  subresources: { status: {} },
};
const crd = {
  metadata: { name: 'sites.example.com' },
  spec: { group: 'example.com', names: { kind: 'Site', plural: 'sites' }, scope: 'Namespaced', versions: [version] },
};
const Site = defineKind({
  group: 'example.com',
  version: 'v1',
  kind: 'Site',
  plural: 'sites',
  namespaced: true,
  status,
  crd,
});

const objectOf = ({ apiVersion, kind }, name, rest = {}) => ({
  apiVersion,
  kind,
  metadata: { namespace: 'shop', name },
  ...rest,
});
const site = (name, content) => objectOf(Site, name, { spec: { content } });

const sites = reconcilerFor(Site)({
  conditions: ['ContentFound'],
  inject: { maps: lister(ConfigMap) },
  reconcile({ spec }, { maps }, { conditions }) {
    if (!spec.content) throw new Error('It has no content');
    if (maps.get({ namespace: 'shop', name: spec.content })) conditions.markTrue('ContentFound');
    else conditions.markFalse('ContentFound', 'NotFound', `No ConfigMap ${spec.content}`);
  },
});

const log = { debug() {}, info() {}, warn() {}, error() {}, with: () => log };
const shop = () =>
  new MemoryServer({
    kinds: [Site],
    objects: [objectOf(ConfigMap, 'pages'), site('a-fine', 'pages'), site('b-waits', 'absent'), site('c-fails')],
  });

async function run(parts, options = {}, server = shop()) {
  const common = {
    transport: server.transport(),
    log,
    port: 0,
    bindAddress: '127.0.0.1',
    disableHa: true,
    debug: true,
  };
  const running = await start(program('shop', parts), { ...common, ...options });
  onTestFinished(() => running.stop());
  const send = async (path, more = {}) => {
    const sent = request({ host: '127.0.0.1', port: running.port, path, agent: false, ...more }).end();
    const [response] = await once(sent, 'response');
    return { code: response.statusCode, headers: response.headers, body: await text(response) };
  };
  const api = async (path) => {
    const { code, body } = await send(`/debug/api/${path}`);
    if (code !== 200) throw new Error(`${code} ${body}`);
    return JSON.parse(body);
  };
  const shows = (path, want) => eventually(async () => expect(await api(path)).toMatchObject(want));
  return { send, api, shows };
}

it('names the flag while it is off', async () => {
  const { send } = await run([], { debug: undefined });
  for (const path of ['/debug', '/debug/', '/debug/api/keys']) {
    expect(await send(path)).toMatchObject({ code: 404, body: expect.stringContaining('--debug') });
  }
});

it("only reads, and only for a loopback name, as a program's own pages do", async () => {
  const { send } = await run([page({ path: '/debug/mine', render: () => 'mine' })]);
  for (const path of ['/debug/', '/debug/api/overview', '/debug/api/keys', '/debug/mine']) {
    expect((await send(path)).code).toBe(200);
    expect(await send(path, { method: 'HEAD' })).toMatchObject({ code: 200, body: '' });
    expect((await send(path, { method: 'POST' })).code).toBe(405);
    const refused = await send(path, { headers: { host: 'example.com' } });
    expect(refused).toMatchObject({ code: 403, body: expect.stringContaining('kubectl port-forward') });
  }
  expect((await send('/metrics', { headers: { host: 'example.com' } })).code).toBe(200);
  expect(await send('/debug')).toMatchObject({ code: 302, headers: { location: 'debug/' } });
  expect((await send('/debug/api/other')).code).toBe(404);
});

it('lists failing keys first, then those that are not Ready, and searches and pages them', async () => {
  const { api, shows } = await run([sites]);
  await shows('keys', {
    total: 3,
    failing: 1,
    keys: [
      { key: 'shop/c-fails', health: 'failing', message: expect.stringContaining('It has no content') },
      { key: 'shop/b-waits', health: 'not-ready', message: 'No ConfigMap absent' },
      { key: 'shop/a-fine', health: 'ok', object: { kind: 'Site', name: 'a-fine' }, lastRunAt: expect.any(Number) },
    ],
  });
  await shows('keys?offset=1&limit=1', { total: 3, keys: [{ key: 'shop/b-waits' }] });
  await shows('keys?search=SHOP+absent', { total: 1, failing: 0, keys: [{ key: 'shop/b-waits' }] });
  await shows('keys?controller=other', { total: 0 });
  await expect(api('keys?limit=-1')).rejects.toThrow('400 "limit" must be a whole number');
});

it('gives the event loop turns while it lists many keys, and bounds the answer', async () => {
  let turns = 0;
  const counting = { ...systemClock, breathe: () => (turns++, systemClock.breathe()) };
  const objects = Array.from({ length: 3000 }, (_, at) => objectOf(ConfigMap, `map-${at}`));
  const idle = reconcilerFor(ConfigMap)({ reconcile() {} });
  const { api, shows } = await run(
    [idle],
    { overrides: provide(clock, { value: counting }) },
    new MemoryServer({ objects }),
  );
  await shows('overview', { controllers: [{ runs: 3000 }] });
  const before = turns;
  const { total, keys } = await api('keys?limit=5000');
  expect([total, keys.length]).toEqual([3000, 1000]);
  expect(turns - before).toBeGreaterThanOrEqual(3);
});

it('shows controllers and informers', async () => {
  const { api, shows } = await run([sites], { hostname: 'pod-0' });
  await shows('overview', { controllers: [{ name: 'site', kind: 'Site', errors: expect.toSatisfy((n) => n > 0) }] });
  const { replica, informers } = await api('overview');
  expect(replica).toBe('pod-0');
  expect(informers).toContainEqual({ name: 'sites.example.com', size: 3, phase: 'current' });
});

it('explains an object, what it misses, and who misses that', async () => {
  const { shows } = await run([sites]);
  const absent = { kind: 'ConfigMap', name: 'absent' };
  await shows('explain?kind=sites&namespace=shop&name=b-waits', {
    object: { found: true },
    conditions: expect.arrayContaining([expect.objectContaining({ type: 'Ready', reason: 'NotFound' })]),
    keys: [{ owner: { self: true }, dependencies: [{ objects: [{ ...absent, missing: true }] }] }],
  });
  await shows('explain?kind=cm&namespace=shop&name=absent', {
    object: { ...absent, found: false },
    dependants: [{ controller: 'site', object: { kind: 'Site', name: 'b-waits' } }],
  });
  await shows('explain?controller=site&key=shop/c-fails', { keys: [{ next: { type: 'retry' } }] });
});

it('explains a cluster-scoped object, whatever the namespace, and the key of a sync controller', async () => {
  const job = syncController({
    name: 'job',
    inject: { spaces: informer(Namespace) },
    sync: () => requeueAfter(3_600_000),
  });
  const { api, shows } = await run([job]);
  const { object } = await api('explain?kind=ns&namespace=other&name=shop');
  expect(object).toEqual({
    outdated: false,
    apiVersion: 'v1',
    kind: 'Namespace',
    name: 'shop',
    found: true,
    deleting: false,
  });
  await shows('explain?controller=job&key=key', { keys: [{ next: { type: 'timer' }, runs: [{ result: 'requeue' }] }] });
  await expect(api('explain?controller=job&key=other')).rejects.toThrow('404 job has no key "other"');
});

it.each([
  ['kind=site&name=a-fine', '404 This replica knows no Site default/a-fine. Try -n shop.'],
  ['kind=site&namespace=shop&name=typo', '404 This replica knows no Site shop/typo. Check its name and namespace'],
  ['kind=pod&name=a', '404 This program knows no kind "pod". It knows: configmaps, sites.example.com.'],
  ['controller=pod&key=a', '404 This program has no controller "pod". It has: site.'],
  ['kind=site', '400 Give "kind"'],
])('says why it cannot explain %s', async (query, message) => {
  const { api } = await run([sites]);
  await expect(api(`explain?${query}`)).rejects.toThrow(message);
});

it('names the owner of each key when two replicas share the buckets', async () => {
  const server = shop();
  const metadata = { namespace: 'keelson-system', name: 'config-leader-election' };
  server.seed({ apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { buckets: '4' } });
  for (let at = 0; at < 12; at++) server.seed(site(`more-${at}`, 'pages'));
  const one = await run([sites], { disableHa: false, hostname: 'one' }, server);
  const two = await run([sites], { disableHa: false, hostname: 'two' }, server);
  await eventually(async () => {
    const [{ keys: ours }, { keys: theirs }] = [await one.api('keys'), await two.api('keys')];
    const { replica, controllers } = await two.api('overview');
    expect(controllers[0].buckets.filter(({ owned }) => owned)).toHaveLength(2);
    const named = ours.filter(({ owner }) => !owner.self && owner.replica === replica).map(({ key }) => key);
    const owned = theirs.filter(({ owner }) => owner.self).map(({ key }) => key);
    expect(named.toSorted()).toEqual(owned.toSorted());
    expect(named.length).toBeGreaterThan(0);
  });
});
