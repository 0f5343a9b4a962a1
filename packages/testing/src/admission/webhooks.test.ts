import { Cluster } from '@keelson/kube';
import { ConfigMap, Namespace, Secret } from '@keelson/kube/kinds';
import { planFor, program, start } from '@keelson/runtime';
import { authorizing, defaulting, validating } from '@keelson/webhook';
import { expect, it, onTestFinished } from 'vitest';
import { eventually } from '../eventually.js';
import { ManualClock } from '../manual-clock.js';
import { MemoryServer } from '../memory/index.js';
import { MemoryWebhooks } from './index.js';

const ignore = () => {};
const log = { debug: ignore, info: ignore, warn: ignore, error: ignore, with: () => log };

async function serving(...parts) {
  const app = program('guard', parts);
  const clock = new ManualClock();
  const server = new MemoryServer();
  const webhooks = new MemoryWebhooks(server, clock);
  webhooks.install(planFor(app, {}), { name: 'guard', systemNamespace: 'keelson-system' });
  const launch = async () => {
    const endpoint = webhooks.endpoint();
    const running = await start(app, { transport: server.transport(), log, overrides: endpoint.part });
    onTestFinished(() => running.stop());
    return endpoint;
  };
  const cluster = new Cluster({ transport: server.transport('ann'), fieldManager: 'ann' });
  return { clock, server, webhooks, launch, cluster, maps: cluster.client(ConfigMap), ...(await launch()) };
}

const map = (name, more = {}, data = {}) => ({ metadata: { namespace: 'default', name, ...more }, data });
const stamping = (options = {}) =>
  defaulting(ConfigMap, {
    ...options,
    default(object, _given, { user, operation }) {
      object.data = { ...object.data, by: `${user.username} ${operation}` };
    },
  });
const refusing = (options = {}) =>
  validating(ConfigMap, { ...options, validate: ({ data }) => [{ path: 'data', message: `has ${data?.by}` }] });

it('defaults, and then validates what defaulting left', async () => {
  const { maps } = await serving(stamping(), refusing({ operations: ['UPDATE', 'DELETE'] }));

  const { data, metadata } = await maps.create(map('a'));

  expect(data).toEqual({ by: 'ann CREATE' });
  await expect(maps.patch(metadata, { data: { more: '1' } })).rejects.toMatchObject({
    code: 422,
    causes: [{ field: 'data', message: 'has ann UPDATE' }],
  });
  await expect(maps.delete(metadata)).rejects.toThrow(/denied the request.*has ann CREATE/);
});

it('calls a webhook only for its kind, and the objects and namespaces that it selects', async () => {
  const labels = { guarded: 'true' };
  const selector = { matchLabels: labels };
  const { maps, cluster } = await serving(refusing({ objectSelector: selector, namespaceSelector: selector }));
  const namespace = 'shop';
  await cluster.client(Namespace).create({ metadata: { name: namespace, labels } });

  await maps.create(map('other-namespace', { labels }));
  await maps.create(map('no-label', { namespace }));
  await cluster.client(Secret).create({ metadata: { namespace, name: 'other-kind', labels } });

  await expect(maps.create(map('both', { namespace, labels }))).rejects.toThrow('denied the request');
});

it('calls a webhook again when a later one has changed the object', async () => {
  const counting = defaulting(ConfigMap, {
    name: 'counting',
    default: (object) => void (object.data = { ...object.data, sawStamp: String(!!object.data?.by) }),
  });
  const { maps } = await serving(counting, stamping());

  expect((await maps.create(map('a'))).data).toEqual({ by: 'ann CREATE', sawStamp: 'true' });
});

it('fails closed while no replica serves, except for bookkeeping', async () => {
  const { maps, disconnect, launch } = await serving(stamping());
  const { metadata } = await maps.create(map('a'));

  disconnect();

  await expect(maps.create(map('b'))).rejects.toThrow(/failed calling webhook.*no endpoints available/);
  await maps.patch(metadata, { metadata: { finalizers: ['example.com/keep'] } });
  await launch();
  expect((await maps.create(map('b'))).data).toEqual({ by: 'ann CREATE' });
});

it('lets a write pass a webhook that is down if its policy is Ignore', async () => {
  const { maps, disconnect } = await serving(refusing({ failurePolicy: 'Ignore' }));
  await expect(maps.create(map('a'))).rejects.toThrow('denied the request');

  disconnect();

  expect((await maps.create(map('a'))).metadata.name).toBe('a');
});

it.each([
  { how: 'dies', end: ({ disconnect }) => disconnect(), why: 'connection reset' },
  { how: 'hangs', end: ({ clock }) => clock.advance(30_000), why: 'deadline exceeded' },
])('fails a write whose replica $how while it answers', async ({ end, why }) => {
  let asked = false;
  const hang = () => new Promise(() => (asked = true));
  const given = await serving(validating(ConfigMap, { timeoutSeconds: 30, validate: hang }));
  const write = given.maps.create(map('a'));
  await eventually(() => expect(asked).toBe(true));

  end(given);

  await expect(write).rejects.toThrow(why);
  expect(given.server.list(ConfigMap)).toEqual([]);
});

it('reaches an authorization webhook without its files', async () => {
  const { webhooks } = await serving(
    authorizing({ path: '/authorize', authorize: ({ user }) => ({ decision: user === 'ann' ? 'allow' : 'deny' }) }),
  );
  const spec = { user: 'ann', nonResourceAttributes: { verb: 'get', path: '/' } };
  const review = { apiVersion: 'authorization.k8s.io/v1', kind: 'SubjectAccessReview', spec };

  expect(await webhooks.post('guard', '/authorize', review)).toMatchObject({ status: { allowed: true } });
});
