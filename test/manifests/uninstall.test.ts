import {
  CredentialsBinding,
  InternalSecret,
  Quota,
  SecretBinding,
  Shoot,
  WorkloadIdentity,
} from '../../packages/gardener/src/kinds/index.js';
import { Secret } from '@keelson/kube/kinds';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { Broker, BROKER_CLASS, Trigger } from '../../packages/kafka/src/kinds/index.js';
import { finalizerOf, labelOf, Project } from '../gardener/fixtures/bindings.js';
import { startWorld, type World } from '../kafka/fixtures/world.js';
import { freshNamespace, install, listOf, shell, stepsIn } from '../support/index.js';

let world: World;

beforeAll(async () => {
  world = await startWorld();
});

afterAll(() => world?.close());

const run = (commands: string) => shell(world.plane, commands);

/** The manifests have no pods here. The replica that does the work runs under another installation's account. */
async function installAndRemove(name: string, page = name) {
  await run(`sh config/${name}/setup.sh; kubectl apply -k config/${name}`);
  await run(await stepsIn(`docs/${page}.md`, 'Uninstall'));
  expect(await run(`kubectl get -k config/${name} --ignore-not-found -o name`)).toBe('');
}

it("leaves no finalizer of keelson-kafka by the manual's steps, and spares other classes", async () => {
  await run('kubectl create namespace knative-eventing');
  const project = await world.project();
  const subscriber = { uri: 'http://subscriber.invalid' };
  await project.create(Secret, 'login', { stringData: { protocol: 'PLAINTEXT' } });
  await project.broker('ours', { config: { 'auth.secret.ref.name': 'login' } });
  await project.create(Broker, 'theirs', {}, { annotations: { [BROKER_CLASS.annotation]: 'KafkaNamespaced' } });
  for (const broker of ['ours', 'theirs']) await project.create(Trigger, broker, { spec: { broker, subscriber } });
  await project.ready(Trigger, 'ours');
  const finalizers = async () => (await project.get(Secret, 'login'))?.metadata.finalizers;
  expect(await finalizers()).toHaveLength(1);

  await installAndRemove('kafka', 'kafka-install');

  expect(await run('kubectl get brokers,triggers -A -o jsonpath={.items[*].metadata.name}')).toBe('theirs theirs');
  expect(await finalizers()).toBeUndefined();
});

it("leaves no finalizer of keelson-gardener by the manual's steps", async () => {
  const { plane, cluster } = world;
  const kinds = [CredentialsBinding, InternalSecret, Quota, SecretBinding, Shoot, WorkloadIdentity];
  await plane.kubectl(['create', '-f', '-'], { input: listOf(kinds.map(({ standIn }) => standIn!)) });
  await run('kubectl wait --for=condition=Established crds --all');
  await (await install(plane, 'keelson-gardener')).start();
  const project = new Project(cluster, await freshNamespace(plane));
  const pairs = [
    { kind: SecretBinding, to: Secret },
    { kind: CredentialsBinding, to: WorkloadIdentity },
  ];
  for (const { kind, to } of pairs) {
    await project.create(to, 'key');
    await project.bind('cloud', 'key', { kind, to });
    await project.marked(to, 'key', [finalizerOf(kind), labelOf(kind)]);
  }

  await installAndRemove('gardener');

  for (const { kind, to } of pairs) {
    expect([await project.exists(kind, 'cloud'), await project.marks(to, 'key')]).toEqual([false, []]);
  }
});
