import { readFile } from 'node:fs/promises';
import { GithubBinding, GoogleCloudSQLBinding, SlackBinding, SQLBinding, TwitterBinding } from '@keelson/bindings';
import { CustomResourceDefinition, Deployment } from '@keelson/kube/kinds';
import { eventually } from '@keelson/testing';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { parse } from 'yaml';
import { cloudSqlOriginal, secretOriginal, sinkOriginal } from '../../packages/bindings/src/bind/fixtures/originals.js';
import { install } from '../support/index.js';
import { deployment, named } from './fixtures/objects.js';
import { World } from './fixtures/world.js';

let world: World;
beforeAll(async () => {
  world = await World.start({});
});
afterAll(() => world?.stop());

const kinds = [SQLBinding, GithubBinding, SlackBinding, TwitterBinding, GoogleCloudSQLBinding];
const resourceOf = ({ plural, group }) => `${plural}.${group}`;
const podOf = (workload) => workload.spec.template.spec;

/** As the originals' CRDs are served today. */
function withoutSchema({ crd }) {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return { ...crd, spec: { ...crd.spec, versions: crd.spec.versions.map((version) => ({ ...version, schema })) } };
}

const binding = ({ apiVersion, kind }, spec = {}) => ({
  apiVersion,
  kind,
  metadata: { name: 'old' },
  spec: {
    subject: named('orders'),
    secret: { name: 'login' },
    ...(kind === 'GoogleCloudSQLBinding' && { instance: 'a:b:c' }),
    ...spec,
  },
});

it('takes over from the originals, step by step as the manual says', async () => {
  for (const kind of kinds) await world.install({ ...kind, crd: withoutSchema(kind) });
  const space = await world.space();
  const list = async (resources) => JSON.parse(await space.kubectl(['get', resources, '-o', 'json'])).items;
  const all = [...kinds.map(resourceOf), 'sinkbindings.sources.knative.dev'].join();
  const allAre = (wanted) =>
    eventually(async () => {
      const conditions = (await list(all)).map(({ status }) =>
        status?.conditions?.find(({ type }) => type === 'Ready'),
      );
      expect(conditions).toMatchObject(Array(6).fill(wanted));
    });

  // What the originals leave: bindings with their finalizer and status, workloads with entries, and webhooks.
  await space.kubectl(['apply'], deployment('orders'));
  const original = await space.get(Deployment, 'orders');
  const pod = structuredClone(podOf(original));
  for (const add of [
    ...['sql', 'github', 'slack', 'twitter'].map(secretOriginal),
    sinkOriginal(true),
    cloudSqlOriginal,
  ])
    add(pod);
  const old = await space.patch(Deployment, 'orders', { spec: { template: { spec: pod } } });
  for (const kind of kinds) {
    await space.create({ ...binding(kind), metadata: { name: 'old', finalizers: [resourceOf(kind)] } });
    const status = { observedGeneration: 1, conditions: [{ type: 'Ready', status: 'True' }] };
    await space.kubectl([
      'patch',
      resourceOf(kind),
      'old',
      '--subresource=status',
      '--type=merge',
      '-p',
      JSON.stringify({ status }),
    ]);
  }
  const upstream = kinds.map(({ plural }) => ({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'MutatingWebhookConfiguration',
    metadata: { name: `${plural}.webhook.bindings.mattmoor.dev` },
  }));
  await space.kubectl(['create'], ...upstream);

  // Ours replace the CRDs, but two stay as they were.
  const app = await install(world.plane, 'keelson-bindings');
  for (const kind of [SlackBinding, GoogleCloudSQLBinding]) {
    await world.cluster
      .client(CustomResourceDefinition)
      .patch({ name: resourceOf(kind) }, { spec: withoutSchema(kind).spec });
  }
  const beside = await app.start();
  await expect.poll(() => beside.output).toContain(upstream[0].metadata.name);
  await eventually(() =>
    space.create({
      apiVersion: 'sources.knative.dev/v1',
      kind: 'SinkBinding',
      metadata: { name: 'old', finalizers: ['sinkbindings.sources.knative.dev'] },
      spec: { subject: named('orders'), sink: { uri: 'http://new.example' } },
    }),
  );

  await space.kubectl(['delete'], ...upstream);
  // Until the program has taken the kinds over, no webhook would see the approval.
  for (const kind of kinds) {
    await eventually(async () => {
      const tried = await space.kubectl(['create', '--dry-run=server', '-o=json'], {
        ...binding(kind),
        metadata: { name: 'new' },
      });
      expect(tried).toContain('bindings.keelson.dev/reviewed');
    });
  }
  await space.kubectl(['annotate', all, '--all', '--overwrite', 'bindings.keelson.dev/reviewed=now']);
  await allAre({ status: 'False', reason: 'Clash', message: expect.stringContaining('--adopt') });
  expect((await space.get(Deployment, 'orders')).spec).toEqual(old.spec);
  await beside.stop();

  await app.start({ args: ['--adopt'] });
  await allAre({ status: 'True' });
  const adopted = await space.get(Deployment, 'orders');
  const { containers, initContainers, volumes } = podOf(adopted);
  expect(initContainers).toMatchObject([{ name: 'cloudsql-proxy', restartPolicy: 'Always' }]);
  expect(containers).toMatchObject([
    { env: [{ value: 'http://new.example' }, { name: 'K_CE_OVERRIDES' }, { name: 'MODE' }] },
  ]);
  expect(volumes).toEqual(expect.arrayContaining(podOf(old).volumes.slice(0, 4)));
  expect(volumes).toHaveLength(7);
  expect(adopted.metadata.generation).toBe(old.metadata.generation + 1);
  expect((await list(all)).map(({ metadata }) => metadata.finalizers.length)).toEqual(Array(6).fill(1));

  for (const kind of [SlackBinding, GoogleCloudSQLBinding]) {
    const incomplete = { ...binding(kind, { secret: undefined }), metadata: { name: 'new' } };
    await expect(space.create(incomplete)).rejects.toThrow(/spec\.secret\.name.*must be the name of a Secret/);
  }

  // The user's own mount of a binding's volume does not hold up the deletion.
  const mounting = deployment('orders');
  const volumeMounts = [{ name: 'sql-binding', mountPath: '/mine' }];
  podOf(mounting).containers = [{ ...podOf(mounting).containers[0], volumeMounts }];
  await space.kubectl(['apply'], mounting);
  await space.kubectl(['delete', all, '--all', '--timeout=60s']);
  expect(podOf(await space.get(Deployment, 'orders'))).toEqual({
    ...podOf(original),
    containers: [{ ...podOf(original).containers[0], volumeMounts }],
    volumes: [{ name: 'sql-binding', emptyDir: {} }],
  });
});

it("runs the example of a user's own kind, which fits in 30 lines", async () => {
  const example = (file) => readFile(new URL(`../../examples/proxy-binding/${file}`, import.meta.url), 'utf8');
  expect((await example('main.ts')).trimEnd().split('\n').length).toBeLessThanOrEqual(30);
  await (await install(world.plane, 'examples/proxy-binding/main.ts')).start();
  const space = await world.space();
  const original = await space.create(deployment('orders', { egress: 'proxy' }));
  await space.kubectl(['apply'], parse(await example('sample.yaml')));
  await space.kubectl(['wait', 'proxybinding/egress', '--for=jsonpath={.status.subjects.bound}=1']);
  expect(podOf(await space.get(Deployment, 'orders')).containers[0].env).toEqual([
    { name: 'HTTPS_PROXY', value: 'http://proxy.example.com:3128' },
    { name: 'NO_PROXY', value: '.cluster.local' },
    { name: 'MODE', value: 'test' },
  ]);
  await space.kubectl(['delete', 'proxybinding/egress', '--timeout=60s']);
  expect((await space.get(Deployment, 'orders')).spec).toEqual(original.spec);
});
