import { Cluster, connect } from '@keelson/kube';
import { ConfigMap, Secret } from '@keelson/kube/kinds';
import { startControlPlane } from '@keelson/testing';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { Broker, Trigger } from '../../packages/kafka/src/kinds/index.js';
import { authority, serving } from '../../packages/kube/src/connection/fixtures/pki.js';
import { freshNamespace, install } from '../support/index.js';
import { Project } from './fixtures/project.js';
import { installKinds } from './fixtures/world.js';
import { startMockKafka } from './mock/cluster.js';
import { startFront } from './mock/front.js';
import { offsetsOf } from './mock/offsets.js';

let plane, mock, front, silent;
beforeAll(async () => {
  [plane, mock] = await Promise.all([startControlPlane({ audit: true }), startMockKafka()]);
  front = Object.assign(await startFront(mock.bootstrapServers, serving), { password: 'open-sesame' });
  silent = Object.assign(await startFront(mock.bootstrapServers), { silent: true });
});
afterAll(async () => {
  front?.close();
  silent?.close();
  await Promise.all([plane?.stop(), mock?.stop()]);
});

it('makes a Trigger Ready with its offsets committed, beside a Broker whose Kafka is silent', async () => {
  const cluster = new Cluster({ transport: connect({ kubeconfig: plane.kubeconfig }), fieldManager: 'user' });
  await installKinds(plane, cluster);
  await mock.addTopic('orders');
  await mock.produce('orders', 2, 4);
  const system = new Project(cluster, 'knative-eventing');
  await plane.kubectl(['create', 'namespace', system.namespace]);
  await system.create(ConfigMap, 'config-kafka-broker-data-plane');
  const installed = await install(plane, 'keelson-kafka', { args: ['--no-data-plane-check'] });
  const running = await installed.start();

  const shop = new Project(cluster, await freshNamespace(plane));
  await shop.broker('lost', { config: { 'bootstrap.servers': silent.address } });
  const stringData = { protocol: 'SASL_SSL', 'ca.crt': authority.ca, user: 'alice', password: 'mistyped' };
  await shop.create(Secret, 'auth', { stringData });
  await shop.broker('orders', {
    config: { 'bootstrap.servers': front.address, 'auth.secret.ref.name': 'auth' },
    annotations: { 'kafka.eventing.knative.dev/external.topic': 'orders' },
  });
  await shop.create(Trigger, 'billing', { spec: { broker: 'orders', subscriber: { uri: 'http://billing.invalid' } } });
  const refused = await shop.condition(Broker, 'orders', 'TopicReady', { reason: 'KafkaAuthenticationFailed' });
  await shop.patch(Secret, 'auth', { stringData: { password: front.password } });

  const { status } = await shop.ready(Trigger, 'billing');
  expect(await offsetsOf(mock.bootstrapServers, 'orders', status.annotations['group.id'])).toEqual([0, 0, 4, 0]);
  await shop.condition(Broker, 'lost', 'TopicReady', { status: 'False', reason: 'KafkaUnreachable' });
  expect(running.output + JSON.stringify(refused)).not.toMatch(/mistyped|open-sesame/);
  expect(await running.stop('SIGTERM')).toBe(0);
});
