// What stateful operators use, on a real API server, under the roles that their manifests derive.
import {
  children,
  defineKind,
  lister,
  lookup,
  migrateStorage,
  PodClient,
  program,
  Quantity,
  reconcilerFor,
} from 'keelson';
import {
  ConfigMap,
  CustomResourceDefinition,
  Deployment,
  Job,
  Namespace,
  PersistentVolumeClaim,
  Pod,
  PodDisruptionBudget,
  ResourceQuota,
  Secret,
  StatefulSet,
} from 'keelson/kinds';
import { customKind, customKinds } from 'keelson/schema';
import * as k8s from 'keelson/schema/kubernetes';
import { eventually } from 'keelson/testing';
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { deriveManifests } from '../../packages/cli/src/manifests/derive.js';
import { outlineOf } from '../../packages/runtime/src/outline.js';
import { kubernetesSchemas, SCHEMAS_FILE } from '../../scripts/kubernetes-schemas.js';
import { freshNamespace, installParts, listOf, replica, useControlPlane } from '../support/index.js';
import { Store } from './fixtures/kinds.js';

let plane, admin;
useControlPlane((started) => ({ plane, admin } = started), {
  controllers: ['garbage-collector', 'statefulset', 'namespace'],
});

const labels = { app: 'a' };
const template = (image = 'a') => ({ metadata: { labels }, spec: { containers: [{ name: 'a', image }] } });
const claim = (storage) => ({ accessModes: ['ReadWriteOnce'], resources: { requests: { storage } } });
const set = (storage, more = {}) => ({
  spec: {
    selector: { matchLabels: labels },
    template: template(),
    volumeClaimTemplates: storage && [{ metadata: { name: 'data' }, spec: claim(storage) }],
    ...more,
  },
});

async function serve(kind) {
  await admin.client(CustomResourceDefinition).apply(kind.crd, { force: true });
  await eventually(() => admin.client(kind).list());
}

/** A Store's spec is its one child. */
async function owning(kind, options?) {
  const part = reconcilerFor(Store)({
    conditions: [],
    inject: { kids: children(kind, options) },
    reconcile: async ({ spec }, { kids }) => void (await kids.apply({ ...spec, metadata: { name: 'a' } }, options)),
  });
  const key = { namespace: await freshNamespace(plane), name: 'a' };
  await (await installParts(plane, 'stores', part)).start({ namespace: key.namespace, disableHa: true });
  const want = async (spec, status) => {
    const { metadata } = await admin.client(Store).apply({ metadata: key, spec });
    return await eventually(async () => {
      const found = (await admin.client(Store).get(key)).status;
      expect(found).toMatchObject({ observedGeneration: metadata.generation, conditions: [{ status }] });
      return found.conditions[0];
    });
  };
  return { key, want, get: (of = kind, name = 'a') => admin.client(of).get({ ...key, name }) };
}

describe('a change of an immutable field', () => {
  const job = (image) => ({ spec: { template: { spec: { ...template(image).spec, restartPolicy: 'Never' } } } });
  it.each([
    { kind: StatefulSet, from: set('1Gi'), to: set('2Gi', { replicas: 2 }), field: 'spec.volumeClaimTemplates' },
    { kind: StatefulSet, from: set('1Gi', { serviceName: 'a' }), to: set('1Gi'), field: 'spec.serviceName' },
    {
      kind: PersistentVolumeClaim,
      from: { spec: claim('1Gi') },
      to: { spec: { ...claim('1Gi'), accessModes: ['ReadWriteMany'] } },
      field: 'spec.accessModes',
    },
    { kind: Job, from: job('a'), to: job('b'), field: 'spec.template' },
    { kind: Secret, from: { type: 'a/a' }, to: { type: 'a/b' }, field: 'type' },
  ])('names $field of a $kind.kind, and deletes nothing', async ({ kind, from, to, field }) => {
    const t = await owning(kind);
    await t.want(from, 'True');
    const { uid } = (await t.get()).metadata;
    const { reason, message } = await t.want(to, 'False');
    expect([reason, message.split('. ')[0]]).toEqual([
      'ImmutableField',
      `Cannot change ${kind.kind} ${t.key.namespace}/a: ${field}: field is immutable`,
    ]);
    await t.want(from, 'True');
    expect((await t.get()).metadata.uid).toBe(uid);
  });

  it('replaces a StatefulSet on request, keeps its Pod, and spares it for an invalid successor', async () => {
    const t = await owning(StatefulSet, { replace: 'orphan' });
    await t.want(set('1Gi'), 'True');
    const [old, pod] = [await t.get(), await eventually(async () => (await t.get(Pod, 'a-0')).metadata)];
    await t.want(set('1Gi', { podManagementPolicy: 'Nonsense' }), 'Unknown');
    expect((await t.get()).metadata).toMatchObject({ uid: old.metadata.uid });
    await t.want(set('2Gi'), 'True');
    await eventually(async () => {
      const { metadata, spec } = await t.get();
      expect(spec.volumeClaimTemplates).toMatchObject([{ spec: claim('2Gi') }]);
      expect((await t.get(Pod, 'a-0')).metadata).toMatchObject({
        uid: pod.uid,
        ownerReferences: expect.arrayContaining(
          [{ kind: 'Store' }, { uid: metadata.uid }].map((one) => expect.objectContaining(one)),
        ),
      });
    });
  });
});

it("adopts an earlier operator's Deployment without making it anew, and outlives that operator's object", async () => {
  const t = await owning(Deployment, { adopt: (found) => found.metadata.labels.release === 'a' });
  const earlier = await admin.client(ConfigMap).create({ metadata: t.key });
  const ownerReferences = [
    { apiVersion: 'v1', kind: 'ConfigMap', name: 'a', uid: earlier.metadata.uid, controller: true },
  ];
  const spec = { selector: { matchLabels: labels }, template: template() };
  const made = await admin
    .client(Deployment)
    .create({ metadata: { ...t.key, labels: { release: 'a' }, ownerReferences }, spec });
  await t.want({ spec: { ...spec, template: template('b') } }, 'True');
  expect(await t.get()).toMatchObject({
    metadata: { uid: made.metadata.uid, ownerReferences: [{ kind: 'Store' }] },
    spec: { template: template('b') },
  });
});

it('follows the CRD of an optional child', async () => {
  const Monitor = customKind({
    group: 'stateful.example.com',
    version: 'v1',
    kind: 'Monitor',
    plural: 'monitors',
    spec: z.object({}),
  });
  const key = { namespace: await freshNamespace(plane), name: 'a' };
  const part = reconcilerFor(Store)({
    conditions: [],
    inject: { monitors: children(defineKind({ ...Monitor, crd: undefined }), { optional: true }) },
    reconcile: async (_, { monitors }) => void (monitors.isServed() && (await monitors.apply({ metadata: key }))),
  });
  await (await installParts(plane, 'stores', part)).start({ namespace: key.namespace, disableHa: true });
  await admin.client(Store).create({ metadata: key, spec: {} });
  await expect
    .poll(async () => (await admin.client(Store).get(key)).status?.conditions)
    .toMatchObject([{ status: 'True' }]);
  await serve(Monitor);
  await expect.poll(() => admin.client(Monitor).get(key)).toBeDefined();
});

it('tells a blocked eviction from one of a Pod that has gone or been replaced', async () => {
  const metadata = { namespace: await freshNamespace(plane), name: 'a' };
  const pod = await admin.client(Pod).create({ metadata: { ...metadata, labels }, spec: template().spec });
  await admin
    .client(Pod)
    .patchStatus(metadata, { status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] } });
  await admin
    .client(PodDisruptionBudget)
    .create({ metadata, spec: { selector: { matchLabels: labels }, minAvailable: 1 } });
  const pods = new PodClient(admin);
  expect(await pods.evict(pod.metadata)).toBe('blocked');
  await admin.client(PodDisruptionBudget).delete(metadata);
  expect([
    await pods.evict({ ...metadata, uid: 'earlier' }),
    await pods.evict(pod.metadata),
    await pods.evict(metadata),
  ]).toEqual(['gone', 'evicted', 'gone']);
});

it('sends no eviction or command once its work may no longer write', async () => {
  const pods = new PodClient(admin, {
    beforeWrite: () => {
      throw new Error('lost the Lease');
    },
  });
  const pod = { namespace: 'default', name: 'a' };
  for (const call of [pods.evict(pod), pods.exec(pod, ['true'])]) await expect(call).rejects.toThrow('lost the Lease');
  await expect(new PodClient(admin).exec(pod, ['true'])).rejects.toMatchObject({ code: 404 });
});

it('prints a quantity as the API server stores it', async () => {
  const texts =
    '0 0.5 1.5Gi 1024Mi 0.5Ki 1000Ki 1.1Ki 2000 1500 2048 1e3 1.5e3 12e6 1E 0.1Mi 1000m 1000000k 1e-3 100M'.split(' ');
  const hard = Object.fromEntries(texts.map((text, at) => [`requests.hugepages-${at}Mi`, text]));
  const { spec } = await admin
    .client(ResourceQuota)
    .create({ metadata: { namespace: 'default', name: 'a' }, spec: { hard } }, { dryRun: true });
  expect(Object.keys(hard).map((name) => spec.hard[name])).toEqual(texts.map((text) => String(Quantity.parse(text))));
});

describe("the schemas of Kubernetes' types", () => {
  it('are accepted in a CRD, and merge lists by their keys', async () => {
    const shape = Object.fromEntries(Object.entries(k8s).map(([name, schema]) => [name, schema.optional()]));
    const All = customKind({
      group: 'stateful.example.com',
      version: 'v1',
      kind: 'All',
      plural: 'alls',
      spec: z.object(shape),
    });
    await serve(All);
    const metadata = { namespace: 'default', name: 'a' };
    const apply = (fieldManager, container) =>
      admin.client(All).apply(
        {
          metadata,
          spec: { PodTemplateSpec: { metadata: { labels }, spec: { containers: [{ name: 'a', ...container }] } } },
        },
        { fieldManager },
      );
    await apply('ann', { env: [{ name: 'A' }], resources: { limits: { cpu: 1, memory: '1Gi' } } });
    const { spec } = await apply('bob', { env: [{ name: 'B' }], ports: [{ containerPort: 80 }] });
    expect(spec.PodTemplateSpec).toEqual({
      metadata: { labels },
      spec: {
        containers: [
          {
            name: 'a',
            env: [{ name: 'A' }, { name: 'B' }],
            ports: [{ containerPort: 80, protocol: 'TCP' }],
            resources: { limits: { cpu: 1, memory: '1Gi' } },
          },
        ],
      },
    });
    await expect(apply('ann', { resources: { limits: { cpu: 'lots' } } })).rejects.toMatchObject({ code: 422 });
  });

  it('are what the OpenAPI document gives, or have all its fields on an older server', async () => {
    const [stored, fresh] = [readFileSync(SCHEMAS_FILE, 'utf8'), await kubernetesSchemas(plane.kubeconfig)];
    const minor = Number((await admin.discovery.version()).split('.')[1]);
    const fieldsOf = (text) => new Set(text.match(/^ {2}\w+:/gm));
    const [got, wanted] =
      minor === 34
        ? [stored, fresh]
        : [[...fieldsOf(fresh)].filter((field) => !fieldsOf(stored).has(field)), ['  source:']];
    expect(got).toEqual(wanted);
  });
});

it('moves stored objects to a new version across a restart, so that the old one can be removed', async () => {
  const declared = (storage, ...names) =>
    customKinds({
      group: 'stateful.example.com',
      kind: 'Shelf',
      plural: 'shelves',
      storage,
      versions: Object.fromEntries(names.map((name) => [name, { spec: z.object({ n: z.int() }) }])),
    });
  await serve(declared('v1', 'v1').v1);
  for (const n of [1, 2, 3])
    await admin
      .client(declared('v1', 'v1').v1)
      .create({ metadata: { namespace: 'default', name: `s${n}` }, spec: { n } });
  const { v2 } = declared('v2', 'v1', 'v2');
  await serve(v2);
  const stored = async () => (await admin.client(CustomResourceDefinition).get(v2.crd.metadata)).status.storedVersions;
  const installed = await installParts(plane, 'shelves', migrateStorage(v2, { delayMs: 1000 }));
  await (await installed.start({ disableHa: true, drainMs: 0 })).running.stop();
  expect(await stored()).toEqual(['v1', 'v2']);

  await installed.start({ disableHa: true });
  await expect.poll(stored).toEqual(['v2']);
  await serve(declared('v2', 'v2').v2);
  await expect
    .poll(() =>
      admin
        .client(declared('v1', 'v1').v1)
        .list()
        .catch(({ code }) => code),
    )
    .toBe(404);
  expect(await admin.client(v2).list()).toHaveLength(3);
});

it('watches several namespaces under Roles, while one comes late and another goes', async () => {
  const [first, second, late, system] = [
    await freshNamespace(plane),
    await freshNamespace(plane),
    'late',
    await freshNamespace(plane),
  ];
  const part = reconcilerFor(Store)({
    conditions: [],
    inject: { maps: children(ConfigMap), secrets: lister(Secret), quotas: lookup(ResourceQuota) },
    async reconcile({ metadata }, { maps, secrets, quotas }) {
      const data = { secret: String(!!secrets.get(metadata)), quotas: String((await quotas.list({})).length) };
      if (maps.list().length === 0) await maps.apply({ metadata: { name: metadata.name }, data });
    },
  });
  const namespace = [first, late, second].join();
  const outline = outlineOf(program('several', part), [`--namespace=${namespace}`, `--system-namespace=${system}`]);
  const objects = deriveManifests(outline, { image: 'unused', args: [] }).program.filter(({ kind }) =>
    /Role|^ServiceAccount$/.test(kind),
  );
  expect(new Set(objects.map(({ kind }) => kind))).toEqual(new Set(['ServiceAccount', 'Role', 'RoleBinding']));
  const grant = (isWanted) =>
    plane.kubectl(['apply', '-f', '-'], {
      input: listOf(objects.filter(({ metadata }) => isWanted(metadata.namespace))),
    });
  await serve(Store);
  await grant((name) => name !== late);
  const kubeconfig = await plane.kubeconfigFor({ namespace: system, serviceAccount: 'several' });
  const start = () => replica('several', part, { kubeconfig, namespace, systemNamespace: system, port: 0 });
  const { running } = await eventually(start);
  const create = async (where, name = 'a') => {
    await admin.client(Secret).create({ metadata: { namespace: where, name } });
    await admin.client(Store).create({ metadata: { namespace: where, name }, spec: {} });
  };
  const made = (where, name = 'a') =>
    expect.poll(async () => (await admin.client(ConfigMap).get({ namespace: where, name }))?.data, { timeout: 90_000 });

  await admin.client(ResourceQuota).create({ metadata: { namespace: second, name: 'a' } });
  for (const where of [first, second]) {
    await create(where);
    await made(where).toMatchObject({ quotas: '1' });
  }
  await admin.client(Namespace).create({ metadata: { name: late } });
  await create(late);
  await grant((name) => name === late);
  // The first run of a key comes only once every cache has its namespace.
  await made(late).toEqual({ secret: 'true', quotas: '1' });

  await admin.client(Namespace).delete({ name: first });
  await expect.poll(() => admin.client(Namespace).get({ name: first })).toBeUndefined();
  const successor = await start();
  await running.stop();
  await create(second, 'b');
  await made(second, 'b').toBeDefined();
  expect((await fetch(`http://127.0.0.1:${successor.running.port}/readyz`)).status).toBe(200);
});
