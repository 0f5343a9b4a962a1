import { provide } from '@keelson/injection';
import { ConfigMap, Pod, Secret } from '@keelson/kube/kinds';
import { simulate } from '@keelson/testing';
import { expect, it } from 'vitest';
import { SEEDS } from '../../testing/src/simulation/fixtures/seeds.js';
import { checksDataPlane } from './broker/index.js';
import { sendProbe } from './broker/receivers.js';
import { kafkaControllers } from './controllers.js';
import { CONTRACT, contractIn, contractOf, FOREIGN, key, readyReceiver, setting, v1 } from './fixtures/simulated.js';
import { Broker, BROKER_CLASS, Trigger } from './kinds/index.js';

/** The two scenarios share them. */
const seeds = Math.ceil(SEEDS / 2);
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
    'no topic that a Broker is known to have created outlives it'({ outside }, commit) {
      const { before, after } = commit ?? {};
      return (
        !!after ||
        !before ||
        !noted(before, 'keelson.dev/topic.id') ||
        !outside.topics.has(noted(before, 'default.topic'))
      );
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
    'no group leaks'({ list, outside }) {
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

const run = (options) =>
  simulate({ controllers: kafkaControllers, seeds, invariants, ...options, ...setting(options) });

it('keeps Kafka, the contract and the pods in step with a Broker and its Triggers', async () => {
  const { runs } = await run({
    objects: [readyReceiver],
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
