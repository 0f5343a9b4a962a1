import { provide } from '@keelson/injection';
import { ConfigMap, Secret, Service } from '@keelson/kube/kinds';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { settings } from '../../packages/kafka/src/config/index.js';
import { Broker, BROKER_CLASS, Trigger } from '../../packages/kafka/src/kinds/index.js';
import { BROKER_CONFIG } from './fixtures/project.js';
import { startWorld } from './fixtures/world.js';

const EXTERNAL = 'kafka.eventing.knative.dev/external.topic';
const ofKafka = { annotations: { [BROKER_CLASS.annotation]: BROKER_CLASS.name } };
const subscriber = { uri: 'http://subscriber.invalid' };

let world;
beforeAll(async () => void (world = await startWorld()));
afterAll(() => world?.close());

const startWith = (more) => world.start({ overrides: provide(settings, { value: { ...world.settings, ...more } }) });
const twoProjects = () => Promise.all([world.project(), world.project()]);

/** A guest's Broker and Trigger, Ready with the shop's login while the operator allowed that. The program is then stopped. */
async function borrowedLogin() {
  const [shop, guest] = await twoProjects();
  await shop.create(Secret, 'login', { stringData: { protocol: 'PLAINTEXT' } });
  await shop.create(ConfigMap, 'kafka', { data: { ...BROKER_CONFIG, 'auth.secret.ref.name': 'login' } });
  await startWith({ sharedConfigNamespaces: [shop.namespace] });
  const config = { apiVersion: 'v1', kind: 'ConfigMap', namespace: shop.namespace, name: 'kafka' };
  const broker = await guest.create(Broker, 'default', { spec: { config } }, ofKafka);
  await guest.create(Trigger, 't', { spec: { subscriber } });
  await guest.ready(Trigger, 't');
  await world.stop();
  const { length } = world.kafka.calls;
  const expectRefused = async () => {
    expect(await world.entryOf(broker)).toBeUndefined();
    expect(
      world.kafka.calls.slice(length).filter(({ cluster }) => cluster.secret?.metadata.namespace === shop.namespace),
    ).toEqual([]);
    expect(world.kafka.topics.has(`knative-broker-${guest.namespace}-default`)).toBe(true);
    expect((await shop.get(Secret, 'login')).metadata.finalizers).toBeUndefined();
  };
  return { shop, guest, expectRefused };
}

it("refuses another namespace's ConfigMap until the operator allows it, and then goes on with the same topic", async () => {
  const { shop, guest, expectRefused } = await borrowedLogin();
  await world.start();
  const { status } = await guest.condition(Broker, 'default', 'Ready', {
    status: 'False',
    reason: 'ConfigNamespaceNotAllowed',
  });
  expect(status.address).toBeUndefined();
  await guest.condition(Trigger, 't', 'Ready', { status: 'False', reason: 'ConfigNamespaceNotAllowed' });
  await expectRefused();

  await startWith({ sharedConfigNamespaces: [shop.namespace] });
  await guest.ready(Trigger, 't');
  await guest.remove(Trigger, 't');
  await guest.remove(Broker, 'default');
  expect(world.kafka.topics.has(status.annotations['default.topic'])).toBe(false);
});

it('never falls back to a remembered login of another namespace', async () => {
  const { guest, expectRefused } = await borrowedLogin();
  await guest.patch(Broker, 'default', { spec: { config: { namespace: guest.namespace, name: 'absent' } } });
  await world.start();
  await guest.condition(Broker, 'default', 'Ready', { status: 'False', reason: 'ConfigNotFound' });
  await expectRefused();
});

it('deletes neither topic nor group with such a login', async () => {
  const { guest, expectRefused } = await borrowedLogin();
  await Promise.all([guest.delete(Trigger, 't'), guest.delete(Broker, 'default')]);
  await world.start();
  await Promise.all([guest.gone(Trigger, 't'), guest.gone(Broker, 'default'), guest.event('TopicNotDeleted')]);
  await expectRefused();
});

it("refuses a topic that another namespace's Broker owns, unless the operator shares it", async () => {
  const [shop, guest] = await twoProjects();
  await shop.broker('orders');
  const topic = (await shop.ready(Broker, 'orders')).status.annotations['default.topic'];
  const broker = await guest.broker('spy', { annotations: { [EXTERNAL]: topic } });
  const isRefused = async () => {
    await guest.condition(Broker, 'spy', 'Ready', { status: 'False', reason: 'TopicOwnedByAnotherNamespace' });
    expect(await world.entryOf(broker)).toBeUndefined();
  };
  await isRefused();
  await startWith({ sharedTopics: [topic] });
  await guest.ready(Broker, 'spy');
  await world.start();
  await isRefused();

  await shop.remove(Broker, 'orders');
  expect(world.kafka.topics.has(topic)).toBe(false);
});

it('follows spec.brokerRef only under cross-namespace-event-links, and never falls back to the default Broker', async () => {
  const [audit, guest] = await twoProjects();
  await audit.create(Service, 'dead', { spec: { ports: [{ port: 80 }] } });
  const log = await audit.broker('log', {
    delivery: { deadLetterSink: { ref: { apiVersion: 'v1', kind: 'Service', name: 'dead' } } },
  });
  await guest.broker('default');
  const trigger = await guest.create(Trigger, 't', { spec: { subscriber } });
  await guest.ready(Trigger, 't');
  const brokerRef = { apiVersion: Broker.apiVersion, kind: 'Broker', namespace: audit.namespace, name: 'log' };
  await guest.patch(Trigger, 't', { spec: { brokerRef } });
  await guest.create(Trigger, 'new', { spec: { brokerRef, subscriber } });
  for (const name of ['t', 'new'])
    await guest.condition(Trigger, name, 'Ready', {
      reason: 'BrokerRefNotFollowed',
      message: expect.stringContaining('cross-namespace-event-links'),
    });
  expect(await world.entryOf(trigger)).toBeUndefined();

  await world.features({ 'cross-namespace-event-links': 'enabled' });
  const { status } = await guest.ready(Trigger, 't');
  expect(status.deadLetterSinkUri).toContain(`dead.${audit.namespace}.svc`);
  expect((await world.entryOf(log)).egresses.map(({ uid }) => uid)).toContain(trigger.metadata.uid);

  // The dispatcher would ask for the token of an account of that name in the Broker's namespace.
  await guest.patch(Trigger, 't', { spec: { subscriber: { ...subscriber, audience: 'guest' } } });
  await guest.condition(Trigger, 't', 'Ready', { reason: 'IdentityInAnotherNamespace' });
  expect((await world.entryOf(trigger)).destinationAudience).toBeUndefined();

  await audit.patch(ConfigMap, 'log', { data: { 'bootstrap.servers': '' } });
  await guest.patch(Trigger, 'new', { spec: { brokerRef: { namespace: guest.namespace, name: 'default' } } });
  const moved = await guest.ready(Trigger, 'new');
  await guest.patch(Trigger, 'new', { spec: { brokerRef } });
  await guest.condition(Trigger, 'new', 'Ready', { reason: 'InvalidConfig' });
  expect(await world.entryOf(moved)).toBeUndefined();
});
