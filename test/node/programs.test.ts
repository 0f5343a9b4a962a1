// Each bundled program, from the repository's Dockerfile and the shipped manifests, doing its main job.
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ConfigMap, Job, Secret, Service } from '@keelson/kube/kinds';
import { beforeAll, expect, it } from 'vitest';
import { gardenerKinds, SecretBinding, Seed } from '../../packages/gardener/src/kinds/index.js';
import { Broker, Trigger } from '../../packages/kafka/src/kinds/index.js';
import { binding, job, labelled, secret } from '../bindings/fixtures/objects.js';
import { finalizerOf, labelOf, Project as GardenProject } from '../gardener/fixtures/bindings.js';
import { Project as KafkaProject } from '../kafka/fixtures/project.js';
import { authorizerFiles } from '../support/authorizer.js';
import { bundled, listOf, repository, stepsIn } from '../support/index.js';
import { bindingsOf, running, secretOf } from './fixtures/objects.js';
import { fixturesImage, keelsonImage } from './support/images.js';
import { application, SYSTEM, useNode } from './support/use-node.js';

const admin = useNode(keelsonImage, fixturesImage);

beforeAll(async () => {
  const standIns = [...gardenerKinds, Broker, Trigger].map(({ standIn }) => standIn);
  await admin.node.kubectl(['create', '-f', '-'], { input: listOf(standIns) });
  await admin.shell('kubectl wait --for=condition=Established crds --all');
});

async function expectReadyAndConfined(program) {
  await admin.rolledOut(SYSTEM, program);
  const pods = await admin.podsOf(program);
  expect(pods.map(({ status }) => status.containerStatuses[0].restartCount)).toEqual([0, 0]);
  const inspect = 'awk "/^Uid/ { print \\$2 }" /proc/1/status; touch /tmp/file 2>&1 || true';
  const said = await admin.node.kubectl([
    'exec',
    `--namespace=${SYSTEM}`,
    pods[0].metadata.name,
    '--',
    'sh',
    '-c',
    inspect,
  ]);
  expect(said).toBe('65532\ntouch: /tmp/file: Read-only file system\n');
}

it('runs keelson-bindings', async () => {
  await admin.shell(await stepsIn('docs/operations.md', 'Install'));
  await expectReadyAndConfined('keelson-bindings');
});

it('gives a Pod that is not root its files and variables, and then a rotated Secret', async () => {
  await admin.apply('shop', ...bindingsOf('orders'), running('orders'));
  await admin.ready('shop', 'sqlbinding/orders', 'servicebinding/orders', 'sinkbinding/orders');
  await admin.rolledOut('shop', 'orders');
  const seen = async () =>
    JSON.parse(await admin.shell('kubectl exec --namespace=shop deployment/orders -- wget -qO- 127.0.0.1:8080'));
  const first = {
    user: 1234,
    sql: 'postgres://first',
    redis: 'first',
    variable: 'first',
    sink: 'http://events.invalid/',
  };
  await expect.poll(seen).toEqual(first);

  await admin.apply(
    'shop',
    secretOf('sql', { connectionstr: 'postgres://second' }),
    secretOf('redis', { password: 'second' }),
  );

  // A variable keeps its value, so this is still the same Pod.
  await expect.poll(seen).toEqual({ ...first, sql: 'postgres://second', redis: 'second' });
});

it('starts the Cloud SQL proxy before the application, and lets a Job finish', async () => {
  const migrate = job('migrate', { database: 'orders' });
  migrate.spec = {
    backoffLimit: 0,
    template: { spec: { restartPolicy: 'Never', containers: [application('query')] } },
  };
  const key = { ...secret(), stringData: { ...secret().stringData, 'credentials.json': '{"type":"service_account"}' } };
  const jobs = labelled({ database: 'orders' }, 'Job', 'batch/v1');

  await admin.apply('batch', key, binding('orders', jobs, { proxy: { image: fixturesImage.name } }), migrate);

  const ending = async () => (await admin.cluster.client(Job).get({ namespace: 'batch', name: 'migrate' })).status;
  await expect.poll(async () => (await ending()).conditions?.map(({ type }) => type).join()).toMatch(/Complete|Failed/);
  expect(await ending()).toMatchObject({ succeeded: 1 });
  const log = await admin.shell('kubectl logs --namespace=batch job/migrate --container=app');
  expect(log).toBe('orders: shop:europe-west1:orders as service_account\n');
});

it('runs keelson-secrets, which copies a Secret and restores the copy', async () => {
  await admin.install('config/secrets');
  await admin.shell(`kubectl create secret generic my-aws-cred --namespace=${SYSTEM} --from-literal=key=value`);
  await expectReadyAndConfined('keelson-secrets');
  const [secrets, copy] = [admin.cluster.client(Secret), { namespace: 'kube-system', name: 'my-aws-cred' }];
  await expect.poll(async () => (await secrets.get(copy))?.data).toEqual({ key: btoa('value') });

  await secrets.delete(copy);

  await expect.poll(async () => (await secrets.get(copy))?.data).toEqual({ key: btoa('value') });
});

it('runs keelson-gardener, which keeps a Secret while a binding needs it', async () => {
  await admin.install('config/gardener');
  await expectReadyAndConfined('keelson-gardener');
  await admin.apply('garden', secretOf('key', {}));
  const project = new GardenProject(admin.cluster, 'garden');
  await project.bind('cloud', 'key');
  await project.marked(Secret, 'key', [finalizerOf(SecretBinding), labelOf(SecretBinding)]);

  await Promise.all([project.delete(Secret, 'key'), project.delete(SecretBinding, 'cloud')]);

  await project.gone(Secret, 'key');
});

it("runs keelson-seed-authorizer, which lets a gardenlet read only its own Shoots' Secrets", async () => {
  const host = `keelson-seed-authorizer.${SYSTEM}.svc`;
  const { folder, clientCa } = await authorizerFiles(undefined, [host]);
  const steps = await stepsIn('docs/seed-authorizer.md', 'Install');
  await admin.shell(steps.replace(/=(tls\.\w+)/g, `=${folder}/$1`).replace('=client-ca.crt', `=${clientCa}`));
  await expectReadyAndConfined('keelson-seed-authorizer');
  const service = await admin.cluster.client(Service).get({ namespace: SYSTEM, name: 'keelson-seed-authorizer' });
  for (const name of ['authorization.yaml', 'webhook.kubeconfig']) {
    const shipped = await readFile(join(repository, 'config/seed-authorizer/api-server', name), 'utf8');
    const placed = shipped
      .replace('/etc/kubernetes/seed-authorizer', folder)
      .replace(`//${host}`, `//${service.spec.clusterIP}`);
    await writeFile(join(folder, name), placed);
  }
  const kubeconfig = await admin.node.addApiServer([`--authorization-config=${folder}/authorization.yaml`]);

  await admin.apply('garden-shop', secretOf('cloud', {}));
  const project = new GardenProject(admin.cluster, 'garden-shop');
  for (const name of ['eu', 'us']) await admin.cluster.client(Seed).create({ metadata: { name } });
  await project.create(SecretBinding, 'cloud', { secretRef: { namespace: 'garden-shop', name: 'cloud' } });
  await project.shoot('web', 'cloud');
  await admin.shell(
    `kubectl patch shoot web --namespace=garden-shop --type=merge --patch='{"spec":{"seedName":"eu"}}'`,
  );

  const readAs = (seed) =>
    admin.shell(
      `kubectl --kubeconfig=${kubeconfig} get --raw /api/v1/namespaces/garden-shop/secrets/cloud \\
        --as=gardener.cloud:system:seed:${seed} --as-group=gardener.cloud:system:seeds`,
    );
  await expect.poll(() => readAs('eu')).toContain('"name":"cloud"');
  await expect(readAs('us')).rejects.toThrow('Forbidden');
});

it('runs keelson-kafka, which makes a Broker and its Trigger Ready', async () => {
  admin.node.startProcess(process.execPath, [await bundled('test/node/fixtures/kafka.ts'), admin.node.address]);
  const spec = { selector: { app: 'kafka-broker-receiver' }, ports: [{ port: 80, targetPort: 8080 }] };
  const ingress = { apiVersion: 'v1', kind: 'Service', metadata: { name: 'kafka-broker-ingress' }, spec };
  await admin.apply('knative-eventing', running('kafka-broker-receiver'), ingress);
  const eventing = new KafkaProject(admin.cluster, 'knative-eventing');
  await eventing.create(ConfigMap, 'config-kafka-broker-data-plane');
  await admin.install('config/kafka');
  // There is no cluster DNS.
  const ip = (await eventing.get(Service, 'kafka-broker-ingress')).spec.clusterIP;
  const hostAliases = [{ ip, hostnames: ['kafka-broker-ingress.knative-eventing.svc.cluster.local'] }];
  const patch = JSON.stringify({ spec: { template: { spec: { hostAliases } } } });
  await admin.node.kubectl(['patch', 'deployment', 'keelson-kafka', `--namespace=${SYSTEM}`, `--patch=${patch}`]);
  await expectReadyAndConfined('keelson-kafka');

  await admin.apply('events');
  const project = new KafkaProject(admin.cluster, 'events');
  await project.broker('orders', {
    config: { 'bootstrap.servers': `${admin.node.address}:9092` },
  });
  await project.create(Trigger, 'billing', {
    spec: { broker: 'orders', subscriber: { uri: 'http://billing.invalid' } },
  });

  await admin.ready('events', 'broker/orders', 'trigger/billing');
  const { binaryData } = await eventing.get(ConfigMap, 'kafka-broker-brokers-triggers');
  const [resource] = JSON.parse(atob(binaryData.data)).resources;
  expect(resource).toMatchObject({
    topics: ['knative-broker-events-orders'],
    egresses: [{ destination: 'http://billing.invalid' }],
  });
});
