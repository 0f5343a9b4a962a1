import { ConfigMap } from '@keelson/kube/kinds';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { Broker, EventPolicy, Trigger } from '../../packages/kafka/src/kinds/index.js';
import { authority } from '../../packages/kube/src/connection/fixtures/pki.js';
import { startWorld } from './fixtures/world.js';

const OIDC = { 'authentication-oidc': 'enabled' };
const exact = (sub) => ({ exact: { attributes: { sub } } });
const prefix = (sub) => ({ prefix: { attributes: { sub } } });
const brokers = { apiVersion: 'eventing.knative.dev/v1', kind: 'Broker' };

let world;
beforeAll(async () => {
  world = await startWorld();
  await world.grantOidc();
});
afterAll(() => world?.close());

async function setUp(features = {}) {
  await world.features({ ...OIDC, ...features });
  const project = await world.project();
  const broker = await project.broker('b');
  await project.condition(Broker, 'b', 'EventPoliciesReady', { reason: 'DefaultAuthorizationMode' });
  await project.ready(Broker, 'b');
  const policies = async () => (await world.entryOf(broker)).ingress.eventPolicies;
  return {
    project,
    broker,
    policies,
    neighbours: [{ tokenMatchers: [prefix(`system:serviceaccount:${project.namespace}:`)] }],
  };
}

it('admits whom default-authorization-mode says, and anyone without OIDC', async () => {
  const { project, broker, policies, neighbours } = await setUp();
  const audience = `eventing.knative.dev/broker/${project.namespace}/b`;
  expect((await world.entryOf(broker)).ingress).toMatchObject({ audience, eventPolicies: neighbours });
  expect((await project.get(Broker, 'b')).status.address.audience).toBe(audience);
  await world.features({ ...OIDC, 'default-authorization-mode': 'Allow-All' });
  await expect.poll(policies).toEqual([{ tokenMatchers: [prefix('')] }]);
  await world.features({ ...OIDC, 'default-authorization-mode': 'deny-all' });
  await expect.poll(policies).toBeUndefined();
  await world.features({ 'authentication-oidc': 'disabled' });
  await project.condition(Broker, 'b', 'EventPoliciesReady', { status: 'True', reason: 'OIDCDisabled' });
  expect((await world.entryOf(broker)).ingress).toEqual({ path: `/${project.namespace}/b` });
});

it('follows the EventPolicies that name the Broker, select it or apply to all', async () => {
  const { project, policies, neighbours } = await setUp();
  await project.policy('all', {}, ['system:serviceaccount:partner:*']);
  await project.policy('named', { to: [{ ref: { ...brokers, name: 'b' } }], filters: [{ exact: { type: 'order' } }] }, [
    'one',
  ]);
  await project.policy(
    'other',
    { to: [{ ref: { ...brokers, name: 'c' } }, { ref: { ...brokers, kind: 'KafkaSink', name: 'b' } }] },
    ['x'],
  );
  await project.policy('selects', { to: [{ selector: { ...brokers, matchLabels: { open: 'yes' } } }] }, ['two']);
  const two = [
    { tokenMatchers: [prefix('system:serviceaccount:partner:')] },
    { tokenMatchers: [exact('one')], filters: [{ exact: { attributes: { type: 'order' } } }] },
  ];
  await expect.poll(policies).toEqual(two);
  await project.patch(Broker, 'b', { metadata: { labels: { open: 'yes' } } });
  await expect.poll(policies).toEqual([...two, { tokenMatchers: [exact('two')] }]);
  await expect
    .poll(async () => (await project.get(Broker, 'b')).status.policies)
    .toEqual(['all', 'named', 'selects'].map((name) => ({ apiVersion: EventPolicy.apiVersion, name })));

  for (const name of ['all', 'named', 'selects']) await project.delete(EventPolicy, name);
  await expect.poll(policies).toEqual(neighbours);
  await expect.poll(async () => (await project.get(Broker, 'b')).status.policies).toBeUndefined();
});

it.each([
  ['is not Ready', {}, 'False', 'not Ready'],
  ['has a misspelt filter', { filters: [{ exakt: { type: 'order' } }] }, 'True', 'exakt'],
  [
    'has a bad selector',
    { to: [{ selector: { ...brokers, matchExpressions: [{ key: 'a', operator: 'Like' }] } }] },
    'True',
    'selector',
  ],
])('admits nobody, even under allow-all, by a policy that %s', async (_, spec, ready, cause) => {
  const { project, policies } = await setUp({ 'default-authorization-mode': 'allow-all' });
  await project.policy('p', spec, ['one'], ready);
  await project.condition(Broker, 'b', 'Ready', {
    reason: 'EventPoliciesNotReady',
    message: expect.stringContaining(cause),
  });
  expect(await policies()).toBeUndefined();
});

it('revokes a sender while the Broker is broken, and keeps the rest of its entry', async () => {
  const { project, broker, policies, neighbours } = await setUp();
  const before = await world.entryOf(broker);
  await project.policy('partner', {}, ['partner']);
  await expect.poll(policies).toEqual([{ tokenMatchers: [exact('partner')] }]);
  await project.patch(ConfigMap, 'b', { data: { 'default.topic.partitions': 'many' } });
  await project.condition(Broker, 'b', 'Ready', { reason: 'InvalidConfig' });
  await project.delete(EventPolicy, 'partner');
  await expect.poll(policies).toEqual(neighbours);
  expect(await world.entryOf(broker)).toEqual(before);
});

it('keeps authentication on while config-features is invalid or missing, across a restart', async () => {
  const { project, broker } = await setUp({ 'default-authorization-mode': 'deny-all' });
  const trigger = await project.create(Trigger, 't', {
    spec: { broker: 'b', subscriber: { uri: 'http://a.invalid' } },
  });
  await project.ready(Trigger, 't');
  const { ingress } = await world.entryOf(broker);
  let retry = 0;
  const staysClosed = async () => {
    for (const [kind, name] of [
      [Broker, 'b'],
      [Trigger, 't'],
    ]) {
      await project.patch(kind, name, { spec: { delivery: { retry: ++retry } } });
      await project.ready(kind, name);
    }
    expect((await world.entryOf(broker)).ingress).toEqual(ingress);
    expect((await world.entryOf(trigger)).oidcServiceAccountName).toBe('t-oidc-eventing.knative.dev-trigger');
  };

  await world.features({ 'authentication-oidc': 'yes' });
  await expect.poll(world.logged).toContain('A ConfigMap is not valid');
  await staysClosed();
  await world.system.delete(ConfigMap, 'config-features');
  await world.start();
  await staysClosed();
});

it("puts the system namespace's trust bundles in the contract, and leaves out what is no certificate", async () => {
  const labels = { 'networking.knative.dev/trust-bundle': 'true' };
  const cut = `${authority.ca}-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n`;
  await (await world.project()).create(ConfigMap, 'roots', { data: { pem: `# theirs\n${authority.ca}` } }, { labels });
  await world.system.create(ConfigMap, 'roots', { data: { pem: authority.ca, cut, note: 'text' } }, { labels });
  const bundles = async () => (await world.contract()).trustBundles;
  await expect.poll(bundles).toEqual([authority.ca]);
  await world.system.delete(ConfigMap, world.settings.contractName);
  await expect.poll(bundles).toEqual([authority.ca]);
  await world.system.delete(ConfigMap, 'roots');
  await expect.poll(bundles).toBeUndefined();
});

it('changes a field that the data plane compares along with featureFlags', async () => {
  const { broker } = await setUp();
  const before = await world.entryOf(broker);
  await world.features({ ...OIDC, 'eventtype-auto-create': 'enabled' });
  await expect
    .poll(async () => (await world.entryOf(broker)).featureFlags)
    .toEqual({ enableEventTypeAutocreate: true });
  expect((await world.entryOf(broker)).reference).not.toEqual(before.reference);
});
