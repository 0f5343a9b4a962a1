import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { Cluster, connect, systemClock } from '@keelson/kube';
import { ConfigMap, Secret, ServiceAccount } from '@keelson/kube/kinds';
import { eventually, startControlPlane } from '@keelson/testing';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { probe } from '../../../packages/kafka/src/broker/probe.js';
import { Broker, EventPolicy, Trigger } from '../../../packages/kafka/src/kinds/index.js';
import { authority, serving } from '../../../packages/kube/src/connection/fixtures/pki.js';
import { startKafkaBroker } from '../../../scripts/kafka-broker.js';
import { freshNamespace, install } from '../../support/index.js';
import { Project } from '../fixtures/project.js';
import { clientOf } from '../real/client.js';
import { JWKS_FLAG, startDataPlane } from './data-plane.js';
import { applyKnative } from './knative.js';

const password = 'open-sesame';
/** By path, the requests that the subscribers got, and how they answer if not with 202. */
const [received, answers] = [new Map(), new Map()];
function subscriber(request, response) {
  const requests = [...(received.get(request.url) ?? []), request.resume().headers];
  received.set(request.url, requests);
  response.writeHead(...(answers.get(request.url)?.(requests) ?? [202])).end();
}
const [plain, secure] = [createServer(subscriber), createTlsServer(serving, subscriber)];

let plane, cluster, system, kafka, dataPlane;
beforeAll(async () => {
  [plane, kafka] = await Promise.all([
    startControlPlane({ audit: true, apiServerFlags: [JWKS_FLAG] }),
    startKafkaBroker({ security: { ...serving, ca: authority.ca, password } }),
    ...[plain, secure].map((server) => once(server.listen(0, '127.0.0.1').unref(), 'listening')),
  ]);
  cluster = new Cluster({ transport: connect({ kubeconfig: plane.kubeconfig }), fieldManager: 'user' });
  system = new Project(cluster, 'knative-eventing');
  await applyKnative(plane);
  const program = await install(plane, 'keelson-kafka', { args: ['--no-data-plane-check'] });
  await plane.kubectl([
    'create',
    'clusterrole',
    'oidc',
    '--verb=get,create,patch,delete',
    '--resource=serviceaccounts',
  ]);
  await plane.kubectl(['create', 'clusterrolebinding', 'oidc', '--clusterrole=oidc', `--user=${program.user}`]);
  await program.start();
  await eventually(async () => expect(await system.get(ConfigMap, 'kafka-broker-brokers-triggers')).toBeDefined());
  dataPlane = await startDataPlane(plane, cluster);
});
afterAll(async () => {
  await dataPlane?.stop();
  await Promise.all([plane?.stop(), kafka?.stop()]);
});

const features = (data) =>
  cluster.client(ConfigMap).apply({ metadata: { namespace: system.namespace, name: 'config-features' }, data });

async function setUp({ login, ...options } = {}) {
  const project = new Project(cluster, await freshNamespace(plane));
  if (login) await project.create(Secret, 'login', { stringData: login });
  const config = {
    'bootstrap.servers': kafka.servers.plain,
    ...(login && { 'auth.secret.ref.name': 'login' }),
    ...options.config,
  };
  await project.broker('b', { ...options, config });
  await project.ready(Broker, 'b');
  const url = `${dataPlane.origin}/${project.namespace}/b`;
  const probed = () => probe(url, systemClock, new AbortController().signal);
  await expect.poll(probed).toBeUndefined();
  const path = (name) => `/${project.namespace}/${name}`;
  const post = async (id, more = {}) => {
    const headers = {
      'ce-specversion': '1.0',
      'ce-source': 'test',
      'ce-type': 'order',
      'ce-id': id,
      'content-type': 'application/json',
      ...more,
    };
    return (await fetch(url, { method: 'POST', headers, body: '{}' })).status;
  };
  const to = (name) => ({ uri: `http://127.0.0.1:${plain.address().port}${path(name)}` });
  return Object.assign(project, {
    probed,
    post,
    to,
    path,
    send: async (id, more) => expect(await post(id, more)).toBe(202),
    requests: (name) => received.get(path(name)) ?? [],
    ids: (name) => () => (received.get(path(name)) ?? []).map((headers) => headers['ce-id']),
    answer: (name, how) => answers.set(path(name), how),
    async trigger(name, spec = {}, metadata = {}) {
      await project.create(Trigger, name, { spec: { broker: 'b', subscriber: to(name), ...spec } }, metadata);
      return await project.ready(Trigger, name);
    },
  });
}

const ordered = { annotations: { 'kafka.eventing.knative.dev/delivery.order': 'ordered' } };
const oneKey = { 'ce-partitionkey': 'one' };

it('delivers the events that pass the filters, from the moment that a Trigger is Ready, and after it is edited', async () => {
  const login = {
    protocol: 'SASL_SSL',
    'sasl.mechanism': 'SCRAM-SHA-512',
    'ca.crt': authority.ca,
    user: 'alice',
    password,
  };
  const t = await setUp({ login, config: { 'bootstrap.servers': kafka.servers.sasltls } });
  await t.send('before', oneKey);
  await t.trigger('old', { filter: { attributes: { type: 'refund' } } }, ordered);
  await t.trigger('new', { filters: [{ any: [{ prefix: { type: 'ord' } }, { cesql: "type = 'gift'" }] }] }, ordered);
  for (const type of ['order', 'refund', 'gift']) await t.send(type, { 'ce-type': type, ...oneKey });
  await expect.poll(t.ids('new')).toEqual(['order', 'gift']);
  await expect.poll(t.ids('old')).toEqual(['refund']);

  await t.patch(Trigger, 'new', { spec: { subscriber: t.to('moved'), filters: [{ exact: { type: 'refund' } }] } });
  await eventually(async () => {
    await t.send('later', { 'ce-type': 'refund' });
    expect(t.ids('moved')()).toContain('later');
  });
  expect(t.ids('new')()).not.toContain('later');
});

it("retries and dead-letters as the Broker says, unless the Trigger's delivery replaces that", async () => {
  const t = await setUp();
  await t.patch(Broker, 'b', {
    spec: { delivery: { retry: 2, backoffDelay: 'PT0.05S', deadLetterSink: t.to('dead') } },
  });
  for (const name of ['inherits', 'own', 'empty'])
    t.answer(name, (requests) => [requests.at(-1)['ce-id'] === 'bad' ? 503 : 202]);
  await t.trigger('inherits', {}, ordered);
  await t.trigger('own', { delivery: { retry: 1 } }, ordered);
  await t.trigger('empty', { delivery: { backoffPolicy: 'linear' } }, ordered);
  for (const id of ['bad', 'good']) await t.send(id, oneKey);
  await expect.poll(t.ids('inherits')).toEqual(['bad', 'bad', 'bad', 'good']);
  await expect.poll(t.ids('own')).toEqual(['bad', 'bad', 'good']);
  await expect.poll(t.ids('empty')).toEqual(['bad', 'good']);
  expect(t.ids('dead')()).toEqual(['bad']);
});

it('keeps the order of one key through retries, and puts replies in the Broker', async () => {
  const t = await setUp();
  const reply = { 'ce-specversion': '1.0', 'ce-source': 'test', 'ce-type': 'receipt', 'ce-id': 'reply' };
  t.answer('orders', ({ length }) => (length % 3 === 1 ? [503] : length === 2 ? [200, reply] : [202]));
  await t.trigger(
    'orders',
    { filter: { attributes: { type: 'order' } }, delivery: { retry: 3, backoffDelay: 'PT0.02S' } },
    ordered,
  );
  await t.trigger('receipts', { filter: { attributes: { type: 'receipt' } } });
  const ids = Array.from({ length: 20 }, (_, at) => String(at));
  for (const id of ids) await t.send(id, oneKey);
  await expect
    .poll(() =>
      t
        .ids('orders')()
        .filter((_, at) => at % 3 !== 0),
    )
    .toEqual(ids);
  await expect.poll(t.ids('receipts')).toEqual(['reply']);
});

it('gives a Trigger that is made again the events that its predecessor had not read, and stops with its Broker', async () => {
  const t = await setUp();
  await dataPlane.whileBehind(async () => {
    await t.trigger('t');
    for (const id of ['first', 'second']) await t.send(id, oneKey);
    await t.remove(Trigger, 't');
  });
  await t.event('ConsumerGroupKept');
  const { status } = await t.trigger('t', {}, ordered);
  await expect.poll(t.ids('t')).toEqual(['first', 'second']);

  const client = clientOf(kafka.servers.plain);
  await expect.poll(async () => (await client.offsets(status.annotations['group.id'])).toSorted()).toEqual([0, 2]);
  await t.remove(Trigger, 't');
  expect(await client.groups()).not.toContain(status.annotations['group.id']);
  await t.remove(Broker, 'b');
  await expect.poll(t.probed).toContain('404');
});

it('calls a subscriber over HTTPS with a trust bundle', async () => {
  const t = await setUp();
  await system.create(
    ConfigMap,
    'roots',
    { data: { pem: authority.ca } },
    { labels: { 'networking.knative.dev/trust-bundle': 'true' } },
  );
  await t.trigger('t', { subscriber: { uri: `https://127.0.0.1:${secure.address().port}${t.path('t')}` } });
  await t.send('secret');
  await expect.poll(t.ids('t')).toEqual(['secret']);
});

it('creates EventTypes once eventtype-auto-create is turned on for a Broker that runs', async () => {
  const t = await setUp();
  await features({ 'eventtype-auto-create': 'enabled' });
  await eventually(async () => {
    await t.send('typed');
    expect(
      await plane.kubectl([
        'get',
        'eventtypes.v1beta2.eventing.knative.dev',
        '-n',
        t.namespace,
        '-o',
        'jsonpath={..spec.type}',
      ]),
    ).toBe('order');
  });
});

it('admits senders by the default mode and by EventPolicies, and calls the subscriber as the Trigger', async () => {
  await features({ 'authentication-oidc': 'enabled' });
  const [t, partner] = [await setUp(), new Project(cluster, await freshNamespace(plane))];
  const audience = await eventually(async () => (await t.get(Broker, 'b')).status.address.audience.toString());
  const senderIn = async (project) => {
    await project.create(ServiceAccount, 'sender');
    const token = await plane.kubectl(['create', 'token', 'sender', '-n', project.namespace, `--audience=${audience}`]);
    return { authorization: `Bearer ${token.trim()}` };
  };
  const senders = [{}, await senderIn(t), await senderIn(partner)];
  const codes = () => Promise.all(senders.map((headers) => t.post('signed', headers)));
  await t.trigger('t', { subscriber: { ...t.to('t'), audience: 'billing' } });
  await expect.poll(codes).toEqual([401, 202, 403]);
  await t.policy('partner', {}, [`system:serviceaccount:${partner.namespace}:*`]);
  await expect.poll(codes).toEqual([401, 403, 202]);
  await t.delete(EventPolicy, 'partner');
  await features({ 'authentication-oidc': 'enabled', 'default-authorization-mode': 'allow-all' });
  await expect.poll(codes).toEqual([401, 202, 202]);
  await features({ 'authentication-oidc': 'enabled', 'default-authorization-mode': 'deny-all' });
  await expect.poll(codes).toEqual([401, 403, 403]);

  await expect.poll(t.ids('t')).toContain('signed');
  const claims = JSON.parse(Buffer.from(t.requests('t')[0].authorization.split('.')[1], 'base64url'));
  expect(claims).toMatchObject({
    aud: ['billing'],
    sub: `system:serviceaccount:${t.namespace}:t-oidc-eventing.knative.dev-trigger`,
  });
});
