import { readFile } from 'node:fs/promises';
import { clock, provide, token } from '@keelson/injection';
import { systemClock } from '@keelson/kube';
import { ConfigMap, Event, Secret, Service, ServiceAccount } from '@keelson/kube/kinds';
import { runObservers } from '@keelson/diagnostics';
import { eventually } from '@keelson/testing';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { Broker, BROKER_CLASS, Trigger } from '../../packages/kafka/src/kinds/index.js';
import { KAFKA_RETRY_MS } from '../../packages/kafka/src/trigger/controller.js';
import { BROKER_CONFIG } from './fixtures/project.js';
import { startWorld } from './fixtures/world.js';

const FINALIZER = 'kafka.triggers.eventing.knative.dev';
const subscriber = { uri: 'http://subscriber.invalid' };
const ofClass = (name) => ({ annotations: { [BROKER_CLASS.annotation]: name } });
const service = (name) => ({ ref: { apiVersion: 'v1', kind: 'Service', name } });
const ports = { spec: { ports: [{ port: 80 }] } };

const runs = new Map<string, number>();
const counter = provide(token('run counter'), {
  inject: { runObservers },
  create: (given) =>
    given.runObservers.add({
      finished({ controller, key }) {
        if (controller === 'trigger') runs.set(key, (runs.get(key) ?? 0) + 1);
      },
    }),
  start: () => undefined,
});

/** The real clock, but pauses between batches and retries are short, and the test fires the timers of hours. */
const resyncs = new Set<() => void>();
const time = {
  now: () => systemClock.now(),
  monotonic: () => systemClock.monotonic(),
  breathe: () => systemClock.breathe(),
  after(ms, callback) {
    if (ms <= 1000 || ms === KAFKA_RETRY_MS) return systemClock.after(ms / 10, callback);
    if (ms < 5 * 3_600_000) return systemClock.after(ms, callback);
    resyncs.add(callback);
    return () => void resyncs.delete(callback);
  },
};

let world;
beforeAll(async () => void (world = await startWorld({ extra: [counter, provide(clock, { value: time })] })));
afterAll(() => world?.close());

const egresses = async () => ((await world.contract()).resources ?? []).flatMap((resource) => resource.egresses ?? []);
const egressOf = async ({ metadata }) => (await egresses()).find(({ uid }) => uid === metadata.uid);

async function setUp(options?) {
  const p = await world.project();
  await p.broker('default', options);
  const trigger = (name, spec = {}, metadata = {}) =>
    p.create(Trigger, name, { spec: { broker: 'default', subscriber, ...spec } }, metadata);
  return Object.assign(p, {
    trigger,
    readyTrigger: (name, ...rest) => trigger(name, ...rest).then(() => p.ready(Trigger, name)),
    fails: (name, type, reason) => p.condition(Trigger, name, type, { status: 'False', reason }),
    group: (name) => `knative-trigger-${p.namespace}-${name}`,
    runs: (name) => runs.get(`${p.namespace}/${name}`) ?? 0,
    event: (reason) =>
      eventually(async () => {
        const events = await world.cluster.client(Event).list({ namespace: p.namespace });
        expect(events).toContainEqual(
          expect.objectContaining({
            reason,
            source: expect.objectContaining({ component: 'kafka-trigger-controller' }),
          }),
        );
      }),
  });
}

describe.concurrent('a Trigger', () => {
  it('turns Ready only once its offsets are committed and its egress is stored', async () => {
    const deadLetterSink = { uri: 'https://dead.invalid', audience: 'dead' };
    const t = await setUp({ delivery: { deadLetterSink, retry: 3, backoffPolicy: 'linear', timeout: 'PT2S' } });
    const release = world.kafka.hold({ group: t.group('a') });
    const spec = { filters: [{ exact: { type: 'order' } }] };
    const made = await t.trigger('a', spec, {
      annotations: { 'kafka.eventing.knative.dev/delivery.order': 'ordered' },
    });
    await eventually(() => expect(world.kafka.callsTo({ group: t.group('a') })).toHaveLength(1));
    await t.condition(Trigger, 'a', 'Ready', { status: 'Unknown' });
    expect(await egressOf(made)).toBeUndefined();

    release();
    const { metadata, status } = await t.ready(Trigger, 'a');
    expect(await egressOf(made)).toEqual({
      uid: metadata.uid,
      reference: {
        uuid: metadata.uid,
        namespace: t.namespace,
        name: 'a',
        kind: 'Trigger',
        groupVersion: 'eventing.knative.dev/v1',
      },
      replyToOriginalTopic: {},
      consumerGroup: t.group('a'),
      destination: subscriber.uri,
      dialectedFilter: [{ exact: { attributes: { type: 'order' } } }],
      deliveryOrder: 'ORDERED',
      egressConfig: {
        deadLetter: deadLetterSink.uri,
        deadLetterAudience: 'dead',
        retry: 3,
        backoffPolicy: 'Linear',
        backoffDelay: '200',
        timeout: '2000',
      },
    });
    expect([...world.kafka.groups.get(t.group('a')).values()]).toEqual([[0, 0]]);
    expect(metadata.finalizers).toEqual([FINALIZER]);
    expect(status.conditions.map((condition) => condition.status)).toEqual(Array(7).fill('True'));
    expect(status).toMatchObject({ subscriberUri: subscriber.uri, deadLetterSinkUri: deadLetterSink.uri });

    await t.patch(Broker, 'default', { spec: { delivery: null } });
    await eventually(async () => expect((await egressOf(made)).egressConfig).toBeUndefined());
    await eventually(async () => expect((await t.get(Trigger, 'a')).status.deadLetterSinkUri).toBeUndefined());
  });

  it("has a delivery that replaces its Broker's whole, and is told if that loses it a dead-letter sink", async () => {
    const t = await setUp({
      delivery: { deadLetterSink: { uri: 'http://dead.invalid' }, retry: 5, backoffDelay: 'PT3S' },
    });
    const configOf = async (name, delivery) => (await egressOf(await t.readyTrigger(name, { delivery }))).egressConfig;
    expect(await configOf('retries', { retry: 1 })).toEqual({ retry: 1, backoffDelay: '200' });
    expect(await configOf('format', { format: 'json' })).toEqual({ format: 'json' });
    // The dispatcher takes the Broker's for an egress that has none.
    expect(await configOf('nothing', { backoffPolicy: 'linear' })).toEqual({});
    await t.event('DeadLetterSinkNotInherited');
  });

  it('keeps its group if that has unread events', async () => {
    const t = await setUp();
    await t.readyTrigger('a');
    world.kafka.endOffsets.set(`knative-broker-${t.namespace}-default`, 1);
    await t.remove(Trigger, 'a');
    await t.event('ConsumerGroupKept');
    expect(world.kafka.groups.has(t.group('a'))).toBe(true);
  });

  it('runs again for its subscriber, dead-letter sink and Secret, and for nothing unrelated', async () => {
    const t = await setUp({ config: { 'auth.secret.ref.name': 'auth' } });
    await t.create(Secret, 'auth', { stringData: { protocol: 'PLAINTEXT' } });
    await t.trigger('a', { subscriber: service('web'), delivery: { deadLetterSink: service('dead') } });
    await t.fails('a', 'SubscriberResolved', 'NotFound');
    await t.create(Service, 'web', ports);
    await t.condition(Trigger, 'a', 'SubscriberResolved', { status: 'True' });
    await t.fails('a', 'DeadLetterSinkResolved', 'NotFound');
    await t.create(Service, 'dead', ports);
    await t.ready(Trigger, 'a');

    await t.readyTrigger('b');
    const before = t.runs('a');
    const labels = { metadata: { labels: { unrelated: 'yes' } } };
    await Promise.all([
      t.patch(Broker, 'default', labels),
      t.patch(Service, 'web', labels),
      t.create(Service, 'other', ports),
      t.create(Secret, 'other'),
      t.create(ServiceAccount, 'other'),
      world.system.create(ConfigMap, 'other'),
      t.broker('other'),
      t.patch(Trigger, 'b', { spec: { subscriber: { uri: 'http://other.invalid' } } }),
    ]);
    await t.ready(Trigger, 'b');
    await t.readyTrigger('marker', { broker: 'other' });
    expect(t.runs('a')).toBe(before);

    await t.patch(Secret, 'auth', { stringData: { rotated: 'yes' } });
    const lastCall = () => world.kafka.callsTo({ group: t.group('a') }).at(-1);
    await eventually(() => expect(lastCall().cluster.secret.data).toHaveProperty('rotated'));
  });

  it('holds no worker while its cluster is silent, says so, and recovers', async () => {
    const server = 'silent.invalid:9092';
    const t = await setUp({ config: { 'bootstrap.servers': server } });
    const match = { method: 'initializeOffsets', server };
    const [release, heal] = [world.kafka.hold(match), world.kafka.fail(match)];
    await Promise.all(Array.from({ length: 10 }, (_, at) => t.trigger(`t${at}`)));
    await eventually(() => expect(world.kafka.callsTo(match)).toHaveLength(10));
    await t.broker('well');
    await t.readyTrigger('well', { broker: 'well' });
    release();
    expect(await egressOf(await t.fails('t0', 'SubscriptionReady', 'KafkaUnreachable'))).toBeUndefined();
    heal();
    await t.ready(Trigger, 't0');
  });

  it('still follows its spec while the dispatcher in its group keeps new offsets out', async () => {
    const t = await setUp();
    const made = await t.readyTrigger('a');
    const heal = world.kafka.fail({ method: 'initializeOffsets', group: t.group('a') }, 'GroupNotEmpty');
    await t.patch(Trigger, 'a', { spec: { subscriber: { uri: 'http://next.invalid' } } });
    await t.fails('a', 'Ready', 'GroupNotEmpty');
    expect((await egressOf(made)).destination).toBe('http://next.invalid');
    heal();
    await t.ready(Trigger, 'a');
  });

  it('never takes a Secret of its own namespace for that of a Broker which has gone', async () => {
    const [t, shared] = [await setUp(), world.system];
    await Promise.all([t, shared].map((p) => p.create(Secret, 'auth', { stringData: { protocol: 'PLAINTEXT' } })));
    await shared.create(ConfigMap, 'kafka', { data: { ...BROKER_CONFIG, 'auth.secret.ref.name': 'auth' } });
    const config = { apiVersion: 'v1', kind: 'ConfigMap', namespace: shared.namespace, name: 'kafka' };
    await t.create(Broker, 'shared', { spec: { config } }, ofClass(BROKER_CLASS.name));
    await t.readyTrigger('a', { broker: 'shared' });
    await t.delete(Broker, 'shared');
    await t.gone(Broker, 'shared');
    await t.delete(Trigger, 'a');
    await t.gone(Trigger, 'a');
    const used = world.kafka.callsTo({ group: t.group('a') }).map(({ cluster }) => cluster.secret?.metadata.namespace);
    expect(new Set(used)).toEqual(new Set([shared.namespace]));
    await t.event('ConsumerGroupLeft');
  });

  it('names what is wrong with its spec', async () => {
    const t = await setUp();
    await t.trigger('a', { filters: [{ exakt: { type: 'order' } }] });
    expect(await egressOf(await t.fails('a', 'Ready', 'InvalidFilter'))).toBeUndefined();
  });

  it('gets a condition and no retries if it does not fit the contract', async () => {
    const t = await setUp();
    await t.trigger('huge', { filter: { attributes: { type: 'x'.repeat(1_100_000) } } });
    await t.fails('huge', 'DependencyReady', 'ContractFull');
    await t.readyTrigger('small');
    const before = t.runs('huge');
    await t.readyTrigger('marker');
    expect(t.runs('huge')).toBe(before);
    await t.delete(Trigger, 'huge');
    await t.gone(Trigger, 'huge');
  });

  it('never shares a group with another whose name renders alike', async () => {
    const t = await setUp();
    const twin = `${t.namespace}-x`;
    await world.plane.kubectl(['create', 'namespace', twin]);
    const other = new t.constructor(world.cluster, twin);
    await other.broker('default');
    await Promise.all([t.ready(Broker, 'default'), other.ready(Broker, 'default')]);
    const [first, second] = await Promise.all([
      t.readyTrigger('x-y'),
      other.create(Trigger, 'y', { spec: { subscriber } }).then(() => other.ready(Trigger, 'y')),
    ]);
    expect((await egressOf(first)).consumerGroup).not.toBe((await egressOf(second)).consumerGroup);
  });

  it('has its group deleted after its egress, with bounded retries', async () => {
    const t = await setUp();
    const [busy] = await Promise.all([t.readyTrigger('busy'), t.readyTrigger('lost')]);
    const heal = world.kafka.fail({ method: 'deleteGroup', group: t.group('busy') }, 'GroupNotEmpty');
    world.kafka.fail({ method: 'deleteGroup', group: t.group('lost') });
    const status = { annotations: { 'keelson.dev/finalize.retries': '5' } };
    await world.cluster.client(Trigger).patchStatus({ namespace: t.namespace, name: 'lost' }, { status });
    await Promise.all([t.delete(Trigger, 'busy'), t.delete(Trigger, 'lost')]);
    const waiting = await t.fails('busy', 'SubscriptionReady', 'ConsumerGroupNotDeleted');
    expect(Number(waiting.status.annotations['keelson.dev/finalize.retries'])).toBeGreaterThan(0);
    expect(await egressOf(busy)).toBeUndefined();
    heal();
    await Promise.all([t.gone(Trigger, 'busy'), t.gone(Trigger, 'lost'), t.event('ConsumerGroupLeft')]);
    expect(world.kafka.groups.has(t.group('busy'))).toBe(false);
  });

  it('follows its Broker as it goes, and is let go when the Broker returns with another class', async () => {
    const t = await setUp();
    const made = await t.readyTrigger('a');
    await t.delete(Broker, 'default');
    await t.fails('a', 'Ready', 'BrokerDoesNotExist');
    expect(await egressOf(made)).toBeUndefined();
    await t.gone(Broker, 'default');
    await t.create(Broker, 'default', {}, ofClass('Other'));
    await eventually(async () => expect((await t.get(Trigger, 'a')).metadata.finalizers ?? []).toEqual([]));
    expect(world.kafka.groups.has(t.group('a'))).toBe(false);
  });
});

describe('Triggers', () => {
  it('follow both feature ConfigMaps, their ServiceAccount and the contract', async () => {
    const t = await setUp();
    const made = await t.readyTrigger('a', { filters: [{ cesql: 'TRUE' }], filter: { attributes: { a: 'b' } } });
    const name = 'a-oidc-eventing.knative.dev-trigger';
    await t.create(ServiceAccount, 'taken-oidc-eventing.knative.dev-trigger');
    await t.trigger('taken');
    const data = { 'authentication-oidc': 'enabled', 'new-trigger-filters': 'disabled' };
    await world.grantOidc();
    await world.features(data);
    const wanted = { oidcServiceAccountName: name, filter: { attributes: { a: 'b' } } };
    await eventually(async () => expect(await egressOf(made)).toMatchObject(wanted));
    await t.fails('taken', 'OIDCIdentityCreated', 'ServiceAccountFailed');
    await t.delete(ServiceAccount, name);
    await eventually(async () =>
      expect((await t.get(ServiceAccount, name)).metadata.ownerReferences).toMatchObject([{ uid: made.metadata.uid }]),
    );
    await world.features({ 'authentication-oidc': 'disabled' });
    await t.gone(ServiceAccount, name);
    await eventually(async () => expect((await t.get(Trigger, 'a')).status.auth).toBeUndefined());
    await t.ready(Trigger, 'taken');

    const before = t.runs('a');
    const template = { 'triggers-consumergroup-template': 'g-{{ .UID }}', 'dispatcher-rate-limiter': 'enabled' };
    await world.system.create(ConfigMap, 'config-kafka-features', { data: template });
    await eventually(() => expect(t.runs('a')).toBeGreaterThan(before));
    const later = await t.readyTrigger('later');
    expect(await egressOf(later)).toMatchObject({
      consumerGroup: `g-${later.metadata.uid}`,
      vReplicas: 1,
      featureFlags: { enableRateLimiter: true },
    });

    await world.system.delete(ConfigMap, world.settings.contractName);
    await eventually(async () => expect((await egressOf(made)).consumerGroup).toBe(t.group('a')));
    await world.system.delete(ConfigMap, 'config-kafka-features');
  });

  it('get no offsets while consumers start at the earliest', async () => {
    const t = await setUp();
    const resetTo = (value) =>
      world.system.patch(ConfigMap, world.settings.dataPlaneConfigName, {
        data: { 'config-kafka-broker-consumer.properties': `auto.offset.reset=${value}` },
      });
    await resetTo('earliest');
    await t.readyTrigger('a');
    expect(world.kafka.groups.has(t.group('a'))).toBe(false);
    await resetTo('latest');
    await eventually(() => expect(world.kafka.groups.has(t.group('a'))).toBe(true));
  });

  it('go with their Broker and its configuration in any order, running or stopped', async () => {
    const orders = [
      [0, 1, 2],
      [0, 2, 1],
      [1, 0, 2],
      [1, 2, 0],
      [2, 0, 1],
      [2, 1, 0],
    ];
    const kinds = [Broker, Trigger, ConfigMap];
    const prepare = async (order) => {
      const t = await setUp();
      return { t, made: await t.readyTrigger('default'), order: order.map((at) => kinds[at]) };
    };
    const [running, stopped] = await Promise.all([Promise.all(orders.map(prepare)), Promise.all(orders.map(prepare))]);
    const remove =
      (wait) =>
      async ({ t, order }) => {
        for (const kind of order) await t.delete(kind, 'default').then(() => wait && t.gone(kind, 'default'));
      };
    await Promise.all(running.map(remove(true)));
    await world.stop();
    await Promise.all(stopped.map(remove(false)));
    await world.start();
    for (const { t, made } of [...running, ...stopped]) {
      await Promise.all([t.gone(Trigger, 'default'), t.gone(Broker, 'default')]);
      expect(await egressOf(made)).toBeUndefined();
      expect(world.kafka.groups.has(made.status.annotations['group.id'])).toBe(false);
    }
  });

  it('of other classes, or with no Broker, are never written to, even on promotion and resync', async () => {
    await world.stop();
    const t = await setUp();
    await t.create(Broker, 'other', {}, ofClass('MTChannelBasedBroker'));
    const names = ['foreign', 'orphan'];
    await Promise.all([t.trigger('foreign', { broker: 'other' }), t.trigger('orphan', { broker: 'none' })]);
    const runsAll = async (cause) => {
      const before = names.map(t.runs);
      await cause();
      await eventually(() => names.forEach((name, at) => expect(t.runs(name)).toBeGreaterThan(before[at])));
    };
    await runsAll(() => world.start({ disableHa: false }));
    await runsAll(() => Array.from(resyncs).forEach((fire) => fire()));
    await runsAll(() => world.features({ 'new-trigger-filters': 'disabled' }));
    await t.readyTrigger('ours');

    const requests = (await readFile(world.plane.auditLog, 'utf8'))
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
    const touched = requests
      .filter(({ user, objectRef }) => user.username === world.user && objectRef?.namespace === t.namespace)
      .flatMap(({ objectRef }) => (objectRef.resource === 'triggers' ? [objectRef.name] : []));
    expect(new Set(touched)).toEqual(new Set(['ours']));

    await t.broker('none');
    await t.ready(Trigger, 'orphan');
  });
});
