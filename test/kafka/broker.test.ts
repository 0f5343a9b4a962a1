import { ConfigMap, Pod, Secret, ServiceAccount } from '@keelson/kube/kinds';
import { provide } from '@keelson/injection';
import { eventually } from '@keelson/testing';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { checksDataPlane } from '../../packages/kafka/src/broker/index.js';
import { Broker, BROKER_CLASS, Trigger } from '../../packages/kafka/src/kinds/index.js';
import { authority } from '../../packages/kube/src/connection/fixtures/pki.js';
import { BROKER_CONFIG, Project } from './fixtures/project.js';
import { startWorld } from './fixtures/world.js';

const EXTERNAL = 'kafka.eventing.knative.dev/external.topic';
const AUTH = { 'auth.secret.ref.name': 'auth' };
const unchecked = { overrides: provide(checksDataPlane, { value: false }) };

let world;
beforeAll(async () => void (world = await startWorld({ checkDataPlane: true })));
afterAll(() => world?.close());

const resourceOf = async ({ metadata }) => (await world.contract()).resources?.find(({ uid }) => uid === metadata.uid);
const topicOf = (broker) => broker.status.annotations['default.topic'];
const secretIn = (project, name = 'auth') => project.create(Secret, name, { stringData: { protocol: 'PLAINTEXT' } });
const finalizersOf = async (project, name) => (await project.get(Secret, name)).metadata.finalizers ?? [];

let nudges = 0;
/** Runs a Broker again until the check passes, in place of waiting out its delays. */
const nudging = (project, name, check) =>
  eventually(async () => {
    if (await project.get(Broker, name))
      await project.patch(Broker, name, { metadata: { labels: { nudge: `${nudges++}` } } });
    await check();
  });
const nudgeAway = (project, name) =>
  nudging(project, name, async () => expect(await project.get(Broker, name)).toBeUndefined());

test('a Broker waits for a Ready receiver and its probe, and keeps its topic while the receiver takes events', async () => {
  const { system, receiver, kafka } = world;
  const project = await world.project();
  const path = `/${project.namespace}/orders`;
  await project.broker('orders');
  await project.condition(Broker, 'orders', 'ConfigMapUpdated', { status: 'True' });
  await project.condition(Broker, 'orders', 'Ready', { status: 'False', reason: 'DataPlaneNotAvailable' });
  expect(receiver.probed).toEqual([]);

  if (!(await system.get(ServiceAccount, 'default'))) await system.create(ServiceAccount, 'default');
  const spec = { containers: [{ name: 'receiver', image: 'receiver' }] };
  const pod = await system.create(Pod, 'receiver', { spec }, { labels: { app: 'kafka-broker-receiver' } });
  const status = { conditions: [{ type: 'Ready', status: 'True' }] };
  await world.cluster.client(Pod).patchStatus(pod.metadata, { status });
  const waiting = await project.condition(Broker, 'orders', 'Ready', { status: 'False', reason: 'ProbeStatus' });
  expect(waiting.status.address).toBeUndefined();

  receiver.paths.add(path);
  const broker = await project.ready(Broker, 'orders');
  expect(broker.status.address.url).toMatch(
    new RegExp(`^http://kafka-broker-ingress.${system.namespace}.svc.+${path}$`),
  );
  expect(broker.status.addresses).toEqual([{ name: 'http', url: broker.status.address.url }]);
  expect(broker.metadata.finalizers).toEqual(['brokers.eventing.knative.dev']);

  await project.delete(Broker, 'orders');
  await project.condition(Broker, 'orders', 'Addressable', { reason: 'Deleting' });
  expect(await resourceOf(broker)).toBeUndefined();
  expect(kafka.topics.has(topicOf(broker))).toBe(true);
  receiver.paths.delete(path);
  await nudgeAway(project, 'orders');
  expect(kafka.topics.has(topicOf(broker))).toBe(false);
});

test('a Broker has an HTTPS address under transport-encryption, once the receiver shows a trusted certificate', async () => {
  const { system, receiver } = world;
  const project = await world.project();
  receiver.paths.add(`/${project.namespace}/b`);
  await project.broker('b');
  const http = (await project.ready(Broker, 'b')).status.address;
  const https = { name: 'https', url: http.url.replace('http:', 'https:'), CACerts: authority.ca };
  const status = async () => (await project.get(Broker, 'b')).status;

  await world.features({ 'transport-encryption': 'strict' });
  expect(
    (await project.condition(Broker, 'b', 'Ready', { reason: 'TlsSecretNotFound' })).status.address,
  ).toBeUndefined();
  await system.create(Secret, 'kafka-broker-ingress-server-tls');
  await project.condition(Broker, 'b', 'ProbeSucceeded', {
    status: 'False',
    message: expect.stringContaining('certificate'),
  });
  await system.patch(Secret, 'kafka-broker-ingress-server-tls', { stringData: { 'ca.crt': authority.ca } });
  expect((await project.ready(Broker, 'b')).status).toMatchObject({ address: https, addresses: [https] });

  await world.features({ 'transport-encryption': 'permissive' });
  await expect.poll(status).toMatchObject({ address: http, addresses: [http, https] });
  await world.features({ 'transport-encryption': 'disabled' });
  await expect.poll(status).toMatchObject({ address: http, addresses: [http] });
});

describe('with --no-data-plane-check', () => {
  beforeAll(() => world.start(unchecked));

  // These take their own `expect`, since the shared one cannot poll once any of them has ended.
  test.concurrent('a Broker gets its topic and resource, and says what was skipped', async ({ expect }) => {
    const project = await world.project();
    const { namespace } = project;
    const secret = await secretIn(project);
    const config = {
      ...AUTH,
      'bootstrap.servers': ' a.invalid:1, ,b.invalid:2\r\n',
      'default.topic.config.retention.ms': '5',
    };
    await project.broker('b', { config, delivery: { retry: 2, deadLetterSink: { uri: 'http://dead.invalid/' } } });
    const broker = await project.ready(Broker, 'b');
    const name = `knative-broker-${namespace}-b`;
    expect(world.kafka.topics.get(name)).toEqual({
      name,
      partitions: 2,
      replicationFactor: 1,
      config: { 'retention.ms': '5' },
    });
    const { uid } = broker.metadata;
    const version = (await project.get(Secret, 'auth')).metadata.resourceVersion;
    expect(await resourceOf(broker)).toEqual({
      uid,
      topics: [name],
      bootstrapServers: 'a.invalid:1,b.invalid:2',
      ingress: { path: `/${namespace}/b` },
      egressConfig: { deadLetter: 'http://dead.invalid/', retry: 2, backoffDelay: '200' },
      authSecret: { uuid: secret.metadata.uid, namespace, name: 'auth', version },
      reference: { uuid: uid, namespace, name: 'b', kind: 'Broker', groupVersion: 'eventing.knative.dev/v1' },
    });
    expect(broker.status.deadLetterSinkUri).toBe('http://dead.invalid/');
    const skipped = broker.status.conditions.filter(({ reason }) => reason === 'DataPlaneCheckSkipped');
    expect(skipped.map(({ type }) => type).toSorted()).toEqual(['DataPlaneAvailable', 'ProbeSucceeded']);
    expect(world.receiver.probed).not.toContain(`/${namespace}/b`);

    await project.patch(Broker, 'b', { spec: { delivery: null } });
    expect((await project.ready(Broker, 'b')).status.deadLetterSinkUri).toBeUndefined();
  });

  test.concurrent('a Secret is awaited, followed, and released when the configuration drops it', async ({ expect }) => {
    const project = await world.project();
    const broker = await project.broker('b', { config: AUTH });
    await project.condition(Broker, 'b', 'ConfigParsed', { status: 'False', reason: 'AuthSecretNotFound' });
    await secretIn(project);
    await project.ready(Broker, 'b');
    expect(await finalizersOf(project, 'auth')).toEqual([`kafka.eventing/${broker.metadata.uid}`]);
    await project.patch(Secret, 'auth', { stringData: { user: 'next' } });
    const { resourceVersion } = (await project.get(Secret, 'auth')).metadata;
    await expect.poll(async () => (await resourceOf(broker)).authSecret.version).toBe(resourceVersion);

    await project.patch(ConfigMap, 'b', { data: { 'auth.secret.ref.name': null } });
    await expect.poll(async () => (await resourceOf(broker)).authSecret).toBeUndefined();
    await expect.poll(() => finalizersOf(project, 'auth')).toEqual([]);
    await expect
      .poll(async () => (await project.get(Broker, 'b')).status.annotations)
      .not.toHaveProperty(['auth.secret.ref.name']);
  });

  test.concurrent('a bad configuration is named, and a deleted one is remembered', async ({ expect }) => {
    const project = await world.project();
    const broker = await project.broker('b', { config: { 'default.topic.partitions': '0' } });
    const message = expect.stringContaining('Set default.topic.partitions in the ConfigMap');
    await project.condition(Broker, 'b', 'Ready', { status: 'False', reason: 'InvalidConfig', message });
    await project.delete(ConfigMap, 'b');
    await project.condition(Broker, 'b', 'Ready', { reason: 'ConfigNotFound' });
    await project.create(ConfigMap, 'b', { data: BROKER_CONFIG });
    await project.ready(Broker, 'b');
    await project.delete(ConfigMap, 'b');
    await project.patch(Broker, 'b', { spec: { delivery: { retry: 7 } } });
    await project.ready(Broker, 'b');
    expect((await resourceOf(broker)).egressConfig.retry).toBe(7);
    await project.condition(Broker, 'b', 'ConfigParsed', { status: 'True', reason: 'ConfigRemembered' });
  });

  test.concurrent('a name that no Secret can have holds up neither its correction nor a deletion', async () => {
    const project = await world.project();
    const config = { 'auth.secret.ref.name': 'knative-eventing/auth' };
    for (const name of ['corrected', 'deleted']) {
      await project.broker(name, { config });
      await project.condition(Broker, name, 'ConfigParsed', { status: 'False' });
    }
    await project.patch(ConfigMap, 'corrected', { data: { 'auth.secret.ref.name': null } });
    await project.delete(Broker, 'deleted');
    await Promise.all([project.ready(Broker, 'corrected'), project.gone(Broker, 'deleted')]);
  });

  test.concurrent('an external topic is checked and never deleted, even once the annotation has gone', async ({
    expect,
  }) => {
    const project = await world.project();
    const annotations = { [EXTERNAL]: 'theirs' };
    await project.broker('early', { annotations });
    await project.condition(Broker, 'early', 'TopicReady', { status: 'False', reason: 'TopicNotFound' });
    await project.delete(Broker, 'early');
    await project.gone(Broker, 'early');
    world.kafka.addTopic('theirs');
    await project.broker('b', { annotations });
    const broker = await project.ready(Broker, 'b');
    expect((await resourceOf(broker)).topics).toEqual(['theirs']);
    await project.patch(Broker, 'b', { metadata: { annotations: { [EXTERNAL]: null } } });
    await expect.poll(async () => (await resourceOf(broker)).topics).toEqual([`knative-broker-${project.namespace}-b`]);
    await project.delete(Broker, 'b');
    await project.gone(Broker, 'b');
    expect(world.kafka.callsTo({ topic: 'theirs' }).filter(({ method }) => method !== 'checkTopic')).toEqual([]);
  });

  test.concurrent('Brokers whose names render alike get a topic each', async ({ expect }) => {
    await Promise.all(['twin', 'twin-a'].map((name) => world.plane.kubectl(['create', 'namespace', name])));
    const twins = [
      [new Project(world.cluster, 'twin'), 'a-b'],
      [new Project(world.cluster, 'twin-a'), 'b'],
    ];
    await Promise.all(twins.map(([project, name]) => project.broker(name)));
    const topics = await Promise.all(twins.map(async ([project, name]) => topicOf(await project.ready(Broker, name))));
    expect(new Set(topics).size).toBe(2);
    for (const topic of topics) expect(topic).toMatch(/^knative-broker-twin-a-b/);
  });

  test.concurrent('a topic that another Broker uses outlives its creator', async ({ expect }) => {
    const project = await world.project();
    await project.broker('owner');
    const topic = topicOf(await project.ready(Broker, 'owner'));
    await project.broker('guest', { annotations: { [EXTERNAL]: topic } });
    await project.ready(Broker, 'guest');
    await project.delete(Broker, 'owner');
    await project.gone(Broker, 'owner');
    expect(world.kafka.topics.has(topic)).toBe(true);
  });

  test.concurrent('an unreachable cluster gets five retries, and the Secret is released all the same', async ({
    expect,
  }) => {
    const project = await world.project();
    const server = 'down.invalid:9092';
    await secretIn(project);
    await project.broker('b', { config: { ...AUTH, 'bootstrap.servers': server } });
    await project.ready(Broker, 'b');
    world.kafka.fail({ server });
    await project.patch(Broker, 'b', { spec: { delivery: { retry: 1 } } });
    await project.condition(Broker, 'b', 'TopicReady', { status: 'False', reason: 'KafkaUnreachable' });
    await project.delete(Broker, 'b');
    await nudgeAway(project, 'b');
    expect(world.kafka.callsTo({ server, method: 'deleteTopic' }).length).toBeGreaterThanOrEqual(6);
    expect(await finalizersOf(project, 'auth')).toEqual([]);
    await project.event('TopicNotDeleted');
  });

  test.concurrent('a Broker of another class is left alone', async ({ expect }) => {
    const project = await world.project();
    const other = await project.broker('other', { annotations: { [BROKER_CLASS.annotation]: 'MTChannelBasedBroker' } });
    await project.broker('marker');
    await project.ready(Broker, 'marker');
    expect((await project.get(Broker, 'other')).metadata.resourceVersion).toBe(other.metadata.resourceVersion);
  });

  test.concurrent('a topic stays unless Kafka confirmed that the Broker created that very one', async ({ expect }) => {
    const project = await world.project();
    const nameOf = (broker) => `knative-broker-${project.namespace}-${broker}`;
    world.kafka.addTopic(nameOf('earlier'));
    for (const name of ['earlier', 'replaced', 'own'])
      await project.broker(name).then(() => project.ready(Broker, name));
    world.kafka.addTopic(nameOf('replaced'));
    for (const name of ['earlier', 'replaced', 'own']) await project.remove(Broker, name);
    expect(['earlier', 'replaced', 'own'].filter((name) => world.kafka.topics.has(nameOf(name)))).toEqual([
      'earlier',
      'replaced',
    ]);
    await project.event('TopicNotDeleted');
  });

  test('everything can be deleted while the controller is stopped', async () => {
    const project = await world.project();
    await secretIn(project);
    await project.broker('b', { config: AUTH });
    await project.create(Trigger, 'b', { spec: { broker: 'b', subscriber: { uri: 'http://sink.invalid/' } } });
    await project.ready(Trigger, 'b');
    const broker = await project.ready(Broker, 'b');
    await world.stop();
    const objects = [
      [Secret, 'auth'],
      [ConfigMap, 'b'],
      [Broker, 'b'],
      [Trigger, 'b'],
    ];
    for (const [kind, name] of objects) await project.delete(kind, name);
    await world.start(unchecked);
    for (const [kind, name] of objects) await project.gone(kind, name);
    expect(world.kafka.topics.has(topicOf(broker))).toBe(false);
    expect(await resourceOf(broker)).toBeUndefined();
  });
});
