import { Cluster, connect } from '@keelson/kube';
import { Secret } from '@keelson/kube/kinds';
import { startControlPlane } from '@keelson/testing';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { Broker, Trigger } from '../../../packages/kafka/src/kinds/index.js';
import { authority, serving } from '../../../packages/kube/src/connection/fixtures/pki.js';
import { startKafkaBroker } from '../../../scripts/kafka-broker.js';
import { freshNamespace, install } from '../../support/index.js';
import { Project } from '../fixtures/project.js';
import { installKinds } from '../fixtures/world.js';
import { clientOf } from './client.js';

const password = 'open-sesame';
const spec = { broker: 'orders', subscriber: { uri: 'http://billing.invalid' } };
let plane, broker, kafka, cluster, running;
beforeAll(async () => {
  [plane, broker] = await Promise.all([
    startControlPlane({ audit: true }),
    startKafkaBroker({ security: { ...serving, ca: authority.ca, password } }),
  ]);
  kafka = clientOf(broker.servers.plain);
  cluster = new Cluster({ transport: connect({ kubeconfig: plane.kubeconfig }), fieldManager: 'user' });
  await installKinds(plane, cluster);
  await plane.kubectl(['create', 'namespace', 'knative-eventing']);
  running = await (await install(plane, 'keelson-kafka', { args: ['--no-data-plane-check'] })).start();
});
afterAll(() => Promise.all([plane?.stop(), broker?.stop()]));

it('makes a topic and a group with a login, and deletes them with their Broker and Trigger', async () => {
  const shop = new Project(cluster, await freshNamespace(plane));
  const stringData = {
    protocol: 'SASL_SSL',
    'sasl.mechanism': 'SCRAM-SHA-512',
    'ca.crt': authority.ca,
    user: 'alice',
    password: 'mistyped',
  };
  await shop.create(Secret, 'auth', { stringData });
  await shop.broker('orders', {
    config: { 'bootstrap.servers': broker.servers.sasltls, 'auth.secret.ref.name': 'auth' },
  });
  await shop.create(Trigger, 'billing', { spec });
  const refused = await shop.condition(Broker, 'orders', 'TopicReady', { reason: 'KafkaAuthenticationFailed' });
  await shop.patch(Secret, 'auth', { stringData: { password } });

  const group = (await shop.ready(Trigger, 'billing')).status.annotations['group.id'];
  expect(await kafka.offsets(group)).toEqual([0, 0]);
  expect(running.output + JSON.stringify(refused)).not.toMatch(/mistyped|open-sesame/);

  await shop.remove(Trigger, 'billing');
  expect(await kafka.groups()).not.toContain(group);
  await shop.remove(Broker, 'orders');
  await expect.poll(kafka.topics).not.toContain(`knative-broker-${shop.namespace}-orders`);
});

it('keeps a topic that was there before its Broker, and a group with unread events for the next Trigger', async () => {
  const shop = new Project(cluster, await freshNamespace(plane));
  const topic = `knative-broker-${shop.namespace}-orders`;
  await kafka.addTopic(topic);
  await kafka.produce(topic, 1, 4);
  await shop.broker('orders', { config: { 'bootstrap.servers': broker.servers.plain } });
  await shop.create(Trigger, 'billing', { spec });
  const group = (await shop.ready(Trigger, 'billing')).status.annotations['group.id'];
  await kafka.produce(topic, 0, 3);

  await shop.remove(Trigger, 'billing');
  expect(await shop.event('ConsumerGroupKept')).toContain('3 unread events');
  await shop.create(Trigger, 'billing', { spec });
  await shop.ready(Trigger, 'billing');
  expect(await kafka.offsets(group)).toEqual([0, 4]);

  await shop.remove(Broker, 'orders');
  expect(await shop.event('TopicNotDeleted')).toContain('Nothing shows that this Broker created it');
  expect(await kafka.topics()).toContain(topic);
  expect(await running.stop('SIGTERM')).toBe(0);
});
