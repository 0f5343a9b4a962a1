import { provide } from '@keelson/injection';
import { ConfigMap, Pod, Secret } from '@keelson/kube/kinds';
import { simulate } from '@keelson/testing';
import { expect, it } from 'vitest';
import { SEEDS } from '../../testing/src/simulation/fixtures/seeds.js';
import { checksDataPlane } from './broker/index.js';
import { sendProbe } from './broker/receivers.js';
import { settings, settingsFrom } from './config/index.js';
import { kafkaControllers } from './controllers.js';
import { FakeKafka } from './kafka/fixtures/fake-kafka.js';
import { kafkaAdmin } from './kafka/index.js';
import { Broker, BROKER_CLASS, Trigger } from './kinds/index.js';

/** The two scenarios share them. */
const seeds = Math.ceil(SEEDS / 2);
const key = (name) => ({ namespace: 'default', name });
const CONTRACT = { namespace: 'knative-eventing', name: 'kafka-broker-brokers-triggers' };
const FOREIGN = { uid: 'foreign', topics: ['theirs'], egresses: [{ uid: 'foreign-egress' }] };
const CONFIG = {
  'bootstrap.servers': 'kafka.invalid:9092',
  'auth.secret.ref.name': 'auth',
  'default.topic.partitions': '2',
  'default.topic.replication.factor': '1',
};

const v1 = (kind, metadata, body) => ({ apiVersion: 'v1', kind, metadata, ...body });
const contractIn = (map) => JSON.parse(atob(map.binaryData.data));
const contractOf = ({ get }) => contractIn(get(ConfigMap, CONTRACT));
const isReady = ({ status }) => !!status?.conditions?.some((one) => one.type === 'Ready' && one.status === 'True');
const live = (objects) => objects.filter(({ metadata }) => !metadata.deletionTimestamp);
const noted = ({ status }, name) => status?.annotations?.[name];

const broker = (name) => ({
  metadata: { ...key(name), annotations: { [BROKER_CLASS.annotation]: BROKER_CLASS.name } },
  spec: { config: { apiVersion: 'v1', kind: 'ConfigMap', name: 'config' } },
});
const trigger = (name) => ({
  metadata: key(name),
  spec: { broker: 'orders', subscriber: { uri: `http://${name}.invalid` } },
});

const generations = new WeakMap();

const invariants = {
  always: {
    "the contract keeps another writer's entry"(state) {
      expect(contractOf(state).resources).toContainEqual(FOREIGN);
    },
    "the contract's generation rises with each change"({ get, outside }) {
      const [before, now] = [generations.get(outside), get(ConfigMap, CONTRACT)];
      generations.set(outside, now);
      if (!before || before.binaryData.data === now.binaryData.data) return true;
      return BigInt(contractIn(now).generation) > BigInt(contractIn(before).generation);
    },
    'a Ready Broker has its topic': ({ list, outside }) =>
      live(list(Broker)).every((one) => !isReady(one) || outside.topics.has(noted(one, 'default.topic'))),
    'no two that are Ready share a topic or a group'({ list }) {
      const names = [...list(Broker), ...list(Trigger)]
        .filter(isReady)
        .map((one) => noted(one, 'group.id') ?? noted(one, 'default.topic'));
      return new Set(names).size === names.length;
    },
    'a Ready Trigger has offsets': ({ list, outside }) =>
      live(list(Trigger)).every((one) => !isReady(one) || outside.groups.has(noted(one, 'group.id'))),
    'the dispatcher is told only of groups that have offsets': (state) =>
      contractOf(state)
        .resources.flatMap(({ egresses = [] }) => egresses.flatMap(({ consumerGroup }) => consumerGroup ?? []))
        .every((group) => state.outside.groups.has(group)),
  },
  atEnd: {
    'no topic or group leaks'({ list, outside }) {
      expect(new Set(outside.topics.keys())).toEqual(new Set(list(Broker).map((one) => noted(one, 'default.topic'))));
      expect(new Set(outside.groups.keys())).toEqual(new Set(list(Trigger).map((one) => noted(one, 'group.id'))));
    },
    "each group has offsets on its Broker's topic": ({ outside }) =>
      [...outside.groups.values()].every((offsets) => offsets.size === 1),
    'the contract has exactly what exists, and that is Ready'(state) {
      const objects = [...state.list(Broker), ...state.list(Trigger)];
      const entries = contractOf(state).resources.flatMap((one) =>
        one.uid === FOREIGN.uid ? [] : [one, ...(one.egresses ?? [])],
      );
      expect(new Set(entries.map(({ uid }) => uid))).toEqual(new Set(objects.map(({ metadata }) => metadata.uid)));
      expect(entries).toHaveLength(objects.length);
      expect(objects.filter((one) => !isReady(one))).toEqual([]);
    },
    'the contract names the latest version of each Secret': (state) =>
      contractOf(state).resources.every(
        ({ authSecret: named }) => !named || named.version === state.get(Secret, named).metadata.resourceVersion,
      ),
    "each pod has heard of the contract's generation": (state) =>
      state.list(Pod).every(({ metadata }) => metadata.annotations.volumeGeneration === contractOf(state).generation),
  },
};

const byName = (entries) =>
  entries?.toSorted((a, b) => (a.reference?.name ?? '').localeCompare(b.reference?.name ?? ''));

/** Entries are in the order of their arrival. Generations and versions count writes, so invariants judge those. */
function normalize(object) {
  delete object.metadata.annotations?.volumeGeneration;
  delete object.data?.ceiling;
  if (object.metadata.name !== CONTRACT.name) return;
  object.resources = byName(contractIn(object).resources).map((one) => ({ ...one, egresses: byName(one.egresses) }));
  for (const { authSecret } of object.resources) delete authSecret?.version;
  delete object.binaryData;
}

const run = ({ objects, overrides, ...options }) =>
  simulate({
    controllers: kafkaControllers,
    seeds,
    quietMs: 200_000,
    objects: [
      v1('ConfigMap', CONTRACT, {
        binaryData: { data: btoa(JSON.stringify({ generation: '7', resources: [FOREIGN] })) },
      }),
      v1('ConfigMap', key('config'), { data: CONFIG }),
      v1('Secret', key('auth'), { data: { protocol: btoa('PLAINTEXT') } }),
      ...objects,
    ],
    outside: {
      create: () => new FakeKafka(),
      provide: (kafka) => provide(kafkaAdmin, { value: kafka }),
      state: ({ topics, groups }) => ({ topics, groups }),
    },
    overrides: [provide(settings, { value: settingsFrom({}) }), overrides],
    invariants,
    normalize,
    ...options,
  });

it('keeps Kafka, the contract and the pods in step with a Broker and its Triggers', async () => {
  const receiver = { namespace: CONTRACT.namespace, name: 'receiver', labels: { app: 'kafka-broker-receiver' } };
  const { runs } = await run({
    objects: [
      v1('Pod', receiver, {
        spec: { containers: [{ name: 'receiver', image: 'receiver' }] },
        status: { conditions: [{ type: 'Ready', status: 'True' }] },
      }),
    ],
    overrides: provide(sendProbe, { value: () => Promise.resolve(undefined) }),
    async scenario(user) {
      const triggers = user.client(Trigger);
      await triggers.create(trigger('billing'));
      await user.client(Broker).create(broker('orders'));
      await triggers.create(trigger('audit'));
      await user.settle();
      await triggers.patch(key('billing'), { spec: { filter: { attributes: { type: 'paid' } } } });
      await triggers.delete(key('audit'));
    },
  });
  expect(runs).toBe(seeds);
});

it('leaves nothing behind when Brokers and Triggers that want the same names come and go together', async () => {
  const { runs } = await run({
    objects: [
      v1(
        'ConfigMap',
        { ...CONTRACT, name: 'config-kafka-features' },
        {
          data: { 'brokers-topic-template': 'same-topic', 'triggers-consumergroup-template': 'same-group' },
        },
      ),
    ],
    overrides: provide(checksDataPlane, { value: false }),
    async scenario(user) {
      const [brokers, triggers] = [Broker, Trigger].map((kind) => user.client(kind));
      await brokers.create(broker('orders'));
      await brokers.create(broker('rival'));
      await triggers.create(trigger('billing'));
      await triggers.create(trigger('audit'));
      await user.sleep(1000);
      await brokers.delete(key('orders'));
      await triggers.delete(key('billing'));
      await triggers.delete(key('audit'));
      await brokers.delete(key('rival'));
      await user.settle();
      await user.client(Secret).delete(key('auth'));
    },
  });
  expect(runs).toBe(seeds);
});
