import { Cluster, connect } from '@keelson/kube';
import { ConfigMap, Deployment, Pod, StatefulSet } from '@keelson/kube/kinds';
import { eventually, startControlPlane } from '@keelson/testing';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { Broker, Trigger } from '../../../packages/kafka/src/kinds/index.js';
import { startKafkaBroker } from '../../../scripts/kafka-broker.js';
import { freshNamespace, install, listOf, shell, stepsIn } from '../../support/index.js';
import { Project } from '../fixtures/project.js';
import { clientOf } from '../real/client.js';
import { applyKnative } from './knative.js';

const PAGE = 'docs/kafka-install.md';
const INTERNAL = 'internal.kafka.eventing.knative.dev';
let plane, cluster, system, broker;
beforeAll(async () => {
  [plane, broker] = await Promise.all([startControlPlane({ audit: true }), startKafkaBroker()]);
  cluster = new Cluster({ transport: connect({ kubeconfig: plane.kubeconfig }), fieldManager: 'user' });
  system = new Project(cluster, 'knative-eventing');
  await applyKnative(plane);
});
afterAll(() => Promise.all([plane?.stop(), broker?.stop()]));

/** There is no kubelet, so this reports the new dispatcher as running. */
const rollOut = () =>
  eventually(async () => {
    const { metadata } = await system.get(StatefulSet, 'keelson-kafka-dispatcher');
    const status = { observedGeneration: metadata.generation, replicas: 1, readyReplicas: 1, updatedReplicas: 1 };
    await cluster.client(StatefulSet).patchStatus(metadata, { status });
  });

async function followSteps() {
  for (const index of [0, 1]) await shell(plane, await stepsIn(PAGE, 'Install', index));
  const waiting = await stepsIn(PAGE, 'Install', 2);
  await Promise.all([shell(plane, waiting), rollOut()]);
  await shell(plane, await stepsIn(PAGE, 'Install', 3));
}

async function expectInstalled() {
  const podOf = async (name) => {
    const { metadata, spec } = (await system.get(StatefulSet, name)).spec.template;
    return await cluster
      .client(Pod)
      .create({ metadata: { ...metadata, namespace: system.namespace }, spec }, { dryRun: true });
  };
  // Knative's webhook does not run here, so the API server refuses exactly those Pods that it would change.
  await expect(podOf('kafka-broker-dispatcher')).rejects.toThrow('pods.defaulting.webhook.kafka');
  const { volumes } = (await podOf('keelson-kafka-dispatcher')).spec;
  expect(volumes.find(({ name }) => name === 'contract-resources').configMap.name).toBe(
    'kafka-broker-brokers-triggers',
  );
  expect((await system.get(StatefulSet, 'kafka-broker-dispatcher')).spec.replicas).toBe(0);
  expect((await system.get(Deployment, 'kafka-controller')).spec).toMatchObject({
    replicas: 1,
    template: { spec: { containers: [{ args: ['--disable-controllers=broker-controller,trigger-controller'] }] } },
  });
}

it("installs beside Knative's manifests, which can be applied again", async () => {
  await followSteps();
  await expectInstalled();
  await applyKnative(plane);
  await expectInstalled();
});

/** What Knative's controller keeps for the consumers of a Trigger or a KafkaSource. */
async function consumersOf({ kind, apiVersion, metadata: { namespace, name, uid } }, group) {
  const labels = { 'kafka.eventing.knative.dev/metadata.uid': uid };
  const spec = { configs: { 'group.id': group } };
  const objectOf = (type, metadata, body) => ({
    apiVersion: `${INTERNAL}/v1alpha1`,
    kind: type,
    metadata: { namespace, finalizers: [`${type.toLowerCase()}s.${INTERNAL}`], ...metadata },
    spec: body,
  });
  const owned = {
    labels: { 'kafka.eventing.knative.dev/metadata.kind': kind.toLowerCase() },
    ownerReferences: [{ apiVersion, kind, name, uid }],
  };
  const objects = [
    objectOf('ConsumerGroup', { name: group, ...owned }, { template: { metadata: { labels }, spec } }),
    ...[0, 1].map((at) => objectOf('Consumer', { name: `${group}-${at}`, labels }, spec)),
  ];
  await plane.kubectl(['create', '-f', '-'], { input: listOf(objects) });
}

it("takes over Knative's topic, group and offsets, and leaves no finalizer behind", async () => {
  const [shop, kafka] = [new Project(cluster, await freshNamespace(plane)), clientOf(broker.servers.plain)];
  const made = await shop.broker('orders', { config: { 'bootstrap.servers': broker.servers.plain } });
  await cluster.client(Broker).patchStatus(made.metadata, { status: { annotations: { 'default.topic': 'theirs' } } });
  const spec = { broker: 'orders', subscriber: { uri: 'http://billing.invalid' } };
  const trigger = await shop.create(
    Trigger,
    'billing',
    { spec },
    { finalizers: ['kafka.triggers.eventing.knative.dev'] },
  );
  // An early release named a group by its Trigger's UID, and wrote that in no status.
  const group = trigger.metadata.uid;
  await consumersOf(trigger, group);
  await consumersOf({ ...trigger, kind: 'KafkaSource', metadata: { ...trigger.metadata, uid: 'source' } }, 'source');
  await kafka.addTopic('theirs', 1);
  await kafka.produce('theirs', 0, 5);
  const topics = [{ name: 'theirs', partitionOffsets: [{ partition: 0, offset: 2n }] }];
  await eventually(() => kafka.admin((one) => one.alterConsumerGroupOffsets({ groupId: group, topics })));
  const leave = await kafka.join(group, 'theirs');

  await followSteps();
  await (await install(plane, 'keelson-kafka', { args: ['--no-data-plane-check'] })).start();

  await shop.ready(Trigger, 'billing');
  await expectInstalled();
  const { resources } = JSON.parse(
    atob((await system.get(ConfigMap, 'kafka-broker-brokers-triggers')).binaryData.data),
  );
  expect(resources).toMatchObject([{ topics: ['theirs'], egresses: [{ consumerGroup: group }] }]);
  expect(await kafka.offsets(group)).toEqual([2]);
  const left = `kubectl get consumergroups.${INTERNAL},consumers.${INTERNAL} -A -o jsonpath={.items[*].metadata.name}`;
  expect(await shell(plane, left)).toBe('source source-0 source-1');
  await leave();

  await shop.broker('safe', { delivery: { deadLetterSink: { uri: 'http://dead.invalid' } } });
  await shop.create(Trigger, 'loses', { spec: { ...spec, broker: 'safe', delivery: { retry: 1 } } });
  await shop.create(Trigger, 'inherits', { spec: { ...spec, broker: 'safe' } });
  await shop.patch(Trigger, 'billing', { spec: { delivery: { retry: 1 } } });
  expect(await shell(plane, await stepsIn('CHANGELOG.md', 'If you run `keelson-kafka`'))).toBe(
    `${shop.namespace}/loses\n`,
  );
});
