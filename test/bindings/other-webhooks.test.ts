import { GoogleCloudSQLBinding, SinkBinding } from '@keelson/bindings';
import type { Kind } from '@keelson/kube';
import { Deployment, Namespace } from '@keelson/kube/kinds';
import { eventually } from '@keelson/testing';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import type { InstalledProgram } from '../support/index.js';
import {
  containersOf,
  mutated,
  mutations,
  STAMP,
  templateOf,
  type MutationName,
  type Workload,
} from './fixtures/mutations.js';
import { binding, deployment, job, labelled, secret } from './fixtures/objects.js';
import { behind, positions, startOtherWebhooks, type OtherWebhooks, type Position } from './fixtures/other-webhooks.js';
import { KnativeService } from './fixtures/workloads.js';
import { hasProxy, Space, World } from './fixtures/world.js';

let world: World;
let app: InstalledProgram;
let others: OtherWebhooks;

beforeAll(async () => {
  world = await World.start({ audit: false, controllers: ['clusterrole-aggregation'] });
  [app, others] = await Promise.all([
    world.installProgram(),
    startOtherWebhooks(world.cluster),
    world.install(KnativeService),
  ]);
  await app.start();
});

// These run last to first.
afterAll(() => others?.close());
afterAll(() => world?.stop());
afterAll(() => app?.uninstall());

async function spaceBehind(names: MutationName[], position: Position): Promise<Space> {
  const { metadata } = await world.cluster
    .client(Namespace)
    .create({ metadata: { generateName: 'shop-', labels: behind(names, position) } });
  const space = new Space(world, metadata.name);
  await space.create(secret());
  return space;
}

/** Puts a namespace behind more stand-ins, the stamp among them. */
async function addWebhooks(space: Space, names: MutationName[], position: Position): Promise<void> {
  await world.cluster
    .client(Namespace)
    .patch({ name: space.name }, { metadata: { labels: behind([...names, 'stamp'], position) } });
  const probe = { ...deployment('probe'), metadata: { namespace: space.name, name: 'probe' } };
  const stamp = async () =>
    (await world.cluster.client(Deployment).create(probe, { dryRun: true })).metadata.annotations?.[STAMP];
  await eventually(async () => expect(await stamp()).toBeDefined());
}

const chosen = { db: 'yes' };
const sink = () => ({
  apiVersion: SinkBinding.apiVersion,
  kind: 'SinkBinding',
  metadata: { name: 'events' },
  spec: {
    subject: labelled(chosen),
    sink: { uri: 'http://sink.example' },
    ceOverrides: { extensions: { shop: 'yes' } },
  },
});

const proxyOf = (workload: Workload) => containersOf(workload).find(({ name }) => name === 'cloudsql-proxy');
const podOf = (workload: Workload) => templateOf(workload).spec;
const inPod = (spec: object) => ({ spec: { template: { spec } } });
const warningsIn = async (space: Space) => (await space.events()).filter((event) => event.startsWith('Warning'));

/** Waits until both bindings report that they have bound so many workloads. */
async function allBound(
  space: Space,
  count: number,
  kinds: Kind[] = [GoogleCloudSQLBinding, SinkBinding],
): Promise<void> {
  for (const kind of kinds) {
    await eventually(async () => {
      const { metadata, status } = await space.get(kind, kind === SinkBinding ? 'events' : 'db');
      expect(status).toMatchObject({
        observedGeneration: metadata.generation,
        subjects: { matched: count, bound: count },
      });
      expect(status.conditions).toContainEqual(expect.objectContaining({ type: 'Ready', status: 'True' }));
    });
  }
}

describe.concurrent.each(Object.keys(mutations) as MutationName[])('beside the webhook %s', (name) => {
  it.for(positions)('binds, edits and unbinds when it is called %s', async (position, { expect }) => {
    const space = await spaceBehind([name], position);
    const deployments = world.cluster.client(Deployment);
    const manifest = { ...deployment('orders'), metadata: { namespace: space.name, name: 'orders', labels: chosen } };
    const original = await deployments.apply(manifest);
    const expectItsChanges = async (): Promise<Deployment> => {
      // A webhook that is called only before ours sees our entries at the next write.
      if (position === 'before')
        await space.patch(Deployment, 'orders', { metadata: { annotations: { edited: 'yes' } } });
      const stored = await space.get(Deployment, 'orders');
      // Our entries are in its container, unless it has the last word.
      if (name !== 'replacing-injector') expect(podOf(mutated(stored, [name]))).toEqual(podOf(stored));
      return stored;
    };

    await Promise.all([space.create(binding('db', labelled(chosen))), space.create(sink())]);
    await allBound(space, 1);
    const bound = await expectItsChanges();
    expect(hasProxy(bound)).toBe(true);
    const variables = containersOf(bound).find((each) => each.name === 'app')?.env;
    expect(variables).toContainEqual({ name: 'K_SINK', value: expect.stringContaining('sink.example') });

    // Each binding looks at all its workloads again when it gains one.
    expect(hasProxy(await space.create(deployment('later', chosen)))).toBe(true);
    await allBound(space, 2);
    expect((await space.get(Deployment, 'orders')).metadata.resourceVersion).toBe(bound.metadata.resourceVersion);
    expect((await space.get(Deployment, 'later')).metadata.generation).toBe(1);

    const relabelled = { ...manifest, metadata: { ...manifest.metadata, labels: { ...chosen, release: 'next' } } };
    expect(podOf(await deployments.apply(relabelled, { force: true }))).toEqual(podOf(bound));

    await space.patch(GoogleCloudSQLBinding, 'db', { spec: { instance: 'shop:europe-west1:other' } });
    await allBound(space, 2);
    expect(proxyOf(await expectItsChanges())?.args?.[0]).toContain(':other');

    await Promise.all([space.delete(SinkBinding, 'events'), space.unbind('db')]);
    await eventually(async () =>
      expect(JSON.stringify(await space.get(Deployment, 'orders'))).not.toContain('keelson'),
    );
    const unbound = await space.get(Deployment, 'orders');
    expect(podOf(unbound)).toEqual(podOf(original));
    expect(Object.keys(templateOf(unbound).metadata?.annotations ?? {})).toEqual(
      Object.keys(templateOf(original).metadata?.annotations ?? {}),
    );
    expect(await warningsIn(space)).toEqual([]);
  });
});

const usual: MutationName[] = [
  'stamp',
  'sidecar-injector',
  'defaulter',
  'registry-rewriter',
  'pull-policy',
  'env-and-mount-injector',
];

describe.concurrent.each(positions)('beside several webhooks that are called %s', (position) => {
  /** A Deployment that was there before its binding, and has been written once since. */
  async function boundBehind(names: MutationName[]): Promise<[Space, Deployment]> {
    const space = await spaceBehind(names, position);
    await space.create(deployment('orders', chosen));
    await space.create(binding('db', labelled(chosen)));
    await space.ready('db');
    return [space, await space.patch(Deployment, 'orders', { metadata: { annotations: { edited: 'yes' } } })];
  }
  const replace = (space: Space) =>
    world.cluster
      .client(Deployment)
      .update({ ...deployment('orders'), metadata: { namespace: space.name, name: 'orders', labels: chosen } });

  it('undoes an edit by hand, and lets a webhook change the same field afterwards', async ({ expect }) => {
    const [space, bound] = await boundBehind(['registry-rewriter']);
    await space.kubectl(['set', 'image', 'deployment/orders', 'cloudsql-proxy=mine:1']);
    expect((await space.get(Deployment, 'orders')).spec).toEqual(bound.spec);

    await addWebhooks(space, ['digest-pinner'], position);
    const pinned = await space.patch(Deployment, 'orders', { spec: { replicas: 1 } });
    expect(proxyOf(pinned)?.image).toMatch(/^mirror\.example\/.*cloud-sql-proxy.*@sha256:/);
  });

  it('rolls no pod when the manifest replaces the workload', async ({ expect }) => {
    const [space, bound] = await boundBehind(usual);
    expect((await replace(space)).spec).toEqual(bound.spec);
  });

  it('takes a replacement once the webhook that gave the proxy a mount is gone', async ({ expect }) => {
    const [space, bound] = await boundBehind(['env-and-mount-injector']);
    expect(JSON.stringify(proxyOf(bound))).toContain('/trust');
    await world.cluster
      .client(Namespace)
      .patch({ name: space.name }, { metadata: { labels: { 'webhooks.example.com/env-and-mount-injector': null } } });
    await addWebhooks(space, [], position);
    const replaced = await replace(space);
    expect([hasProxy(replaced), JSON.stringify(replaced.spec).includes('/trust')]).toEqual([true, false]);
  });

  it("starts the proxy after an injected init container, and before the user's new one", async ({ expect }) => {
    const [space, bound] = await boundBehind(['prepending-injector']);
    const [mesh, proxy] = podOf(bound).initContainers ?? [];
    const edited = await space.patch(
      Deployment,
      'orders',
      inPod({ initContainers: [mesh, { name: 'migrate', image: 'migrate:1' }, proxy] }),
    );
    expect(podOf(edited).initContainers?.map(({ name }) => name)).toEqual(['mesh-init', 'cloudsql-proxy', 'migrate']);
  });

  it('leaves a variable to the user who sets it', async ({ expect }) => {
    const space = await spaceBehind(['url-rewriter'], position);
    await space.create(sink());
    await space.create(deployment('orders', chosen));
    await allBound(space, 1, [SinkBinding]);
    await space.kubectl(['set', 'env', 'deployment/orders', 'K_SINK=mine']);
    const { env } = podOf(await space.get(Deployment, 'orders')).containers[0] ?? {};
    expect(env).toEqual([
      { name: 'K_SINK', value: 'mine' },
      { name: 'MODE', value: 'test' },
    ]);
  });

  it('binds a Job as it is created', async ({ expect }) => {
    const space = await spaceBehind(usual, position);
    await space.create(binding('db', labelled({}, 'Job', 'batch/v1')));
    await space.ready('db');
    const created = await space.create(job('migrate'));
    expect(proxyOf(created)?.image?.startsWith('mirror.example/')).toBe(position !== 'before');
    for (const { volumeMounts } of podOf(created).containers)
      expect(JSON.stringify(volumeMounts)).toContain('/var/bindings/cloudsql');
  });

  it('binds and unbinds a custom resource whose lists are atomic and whose schema prunes', async ({ expect }) => {
    const space = await spaceBehind([...usual, 'prepending-injector'], position);
    const { apiVersion, kind } = KnativeService;
    const spec = { template: deployment('orders').spec?.template };
    const original = await space.create({ apiVersion, kind, metadata: { name: 'orders' }, spec });
    await space.create(binding('db', labelled({}, kind, apiVersion)));
    await space.ready('db');
    const bound = await space.patch(KnativeService, 'orders', { metadata: { annotations: { edited: 'yes' } } });
    expect(proxyOf(bound)).toMatchObject({
      image: expect.stringMatching(/^mirror\.example/),
      securityContext: { runAsUser: 1000 },
    });

    await space.create({ apiVersion, kind, metadata: { name: 'later' }, spec });
    await allBound(space, 2, [GoogleCloudSQLBinding]);
    expect((await space.get(KnativeService, 'orders')).metadata.resourceVersion).toBe(bound.metadata.resourceVersion);
    await space.unbind('db');
    expect((await space.get(KnativeService, 'orders')).spec).toEqual(original.spec);
    expect(await warningsIn(space)).toEqual([]);
  });
});

it.for(['before-reinvoked', 'after', 'after-reinvoked'] as const)(
  "tells a user's value from that of a webhook called %s, in a list that is atomic",
  async (position) => {
    const space = await spaceBehind(['url-rewriter'], position);
    const { apiVersion, kind } = KnativeService;
    const spec = { template: deployment('orders').spec?.template };
    await space.create({ apiVersion, kind, metadata: { name: 'orders' }, spec });
    await space.create({ ...sink(), spec: { subject: labelled({}, kind, apiVersion), sink: sink().spec.sink } });
    await allBound(space, 1, [SinkBinding]);
    const later = await space.create({ apiVersion, kind, metadata: { name: 'later' }, spec });
    await allBound(space, 2, [SinkBinding]);
    const bound = await space.patch(KnativeService, 'orders', { metadata: { annotations: { edited: 'yes' } } });
    for (const each of [bound, later]) expect(JSON.stringify(podOf(each))).toContain('https://sink.example');

    const containers = JSON.parse(JSON.stringify(podOf(bound).containers).replace('https://sink.example', 'mine'));
    await space.patch(KnativeService, 'orders', inPod({ containers }));
    await space.delete(SinkBinding, 'events');
    await expect.poll(async () => (await space.get(KnativeService, 'later')).spec).toEqual(spec);
    expect(podOf(await space.get(KnativeService, 'orders')).containers[0]?.env).toContainEqual({
      name: 'K_SINK',
      value: 'mine',
    });
  },
);

it('lets a webhook that is called only once see the proxy of a binding that is edited between our two calls', async () => {
  const space = await spaceBehind(['registry-rewriter'], 'after');
  await space.create(deployment('orders', chosen));
  await space.create(binding('db', labelled(chosen)));
  await allBound(space, 1, [GoogleCloudSQLBinding]);
  const edit = (database) =>
    space.patch(GoogleCloudSQLBinding, 'db', { spec: { instance: `shop:europe-west1:${database}` } });
  const probe = { ...deployment('probe'), metadata: { namespace: space.name, name: 'probe', labels: chosen } };
  const admitted = () => world.cluster.client(Deployment).create(probe, { dryRun: true });

  const editedAgain = others.duringNextCall(space.name, async () => {
    await edit('third');
    await eventually(async () => expect(JSON.stringify(proxyOf(await admitted()))).toContain('third'));
  });
  await Promise.all([edit('second'), editedAgain]);
  await allBound(space, 1, [GoogleCloudSQLBinding]);

  const proxy = proxyOf(await space.get(Deployment, 'orders'));
  expect(JSON.stringify(proxy)).toContain('third');
  expect(proxy.image).toMatch(/^mirror\.example\//);
});

it('binds by patches beside other webhooks where ours is not called, and undoes only an edit by hand', async () => {
  const space = new Space(world, 'kube-system');
  await space.create(secret());
  await addWebhooks(space, [...usual, 'prepending-injector'], 'after');
  const original = await space.create(deployment('orders', chosen));
  await space.create(binding('db', labelled(chosen)));
  await space.ready('db');
  const bound = await space.get(Deployment, 'orders');
  expect(podOf(mutated(bound, [...usual, 'prepending-injector']))).toEqual(podOf(bound));

  await space.kubectl(['set', 'image', 'deployment/orders', 'cloudsql-proxy=mine:1']);
  await expect.poll(async () => (await space.get(Deployment, 'orders')).spec).toEqual(bound.spec);

  const [mesh, proxy] = podOf(bound).initContainers ?? [];
  await space.patch(
    Deployment,
    'orders',
    inPod({ initContainers: [mesh, { name: 'migrate', image: 'migrate:1' }, proxy] }),
  );
  const initContainers = async () => podOf(await space.get(Deployment, 'orders')).initContainers ?? [];
  await expect
    .poll(async () => (await initContainers()).map(({ name }) => name))
    .toEqual(['mesh-init', 'cloudsql-proxy', 'migrate']);

  await space.unbind('db');
  expect(podOf(await space.get(Deployment, 'orders')).containers).toEqual(podOf(original).containers);
  expect(await warningsIn(space)).toEqual([]);
});
