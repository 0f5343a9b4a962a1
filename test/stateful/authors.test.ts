import { readFile } from 'node:fs/promises';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import {
  children,
  client,
  cluster,
  Cluster,
  connect,
  converting,
  defineKind,
  program,
  reconcilerFor,
} from '../../src/index.js';
import { ConfigMap, Deployment, Job, Pod, Secret, StatefulSet } from '../../src/kinds.js';
import { eventually, installProgram, simulate, startControlPlane, startWorkloads } from '../../src/testing.js';
import { deploymentSpec, Widget } from '../../packages/testing/src/memory/fixtures/widget.js';

let plane, admin;

beforeAll(async () => {
  plane = await startControlPlane({ audit: true });
  admin = new Cluster({ transport: connect({ kubeconfig: plane.kubeconfig }) });
});
afterAll(async () => {
  await admin?.close();
  await plane?.stop();
});

const metadata = { namespace: 'default', name: 'a' };
const watching = (name) => ({ selector: { matchLabels: { [name]: 'yes' } } });

it('runs a program under its generated roles', async () => {
  const copier = reconcilerFor(ConfigMap)({
    watch: watching('copy'),
    inject: { secrets: children(Secret) },
    reconcile: async ({ data }, given) => void (await given.secrets.apply({ metadata, stringData: data })),
  });
  const installed = await installProgram(plane, program('copier', [copier]));
  await installed.start();
  await admin.client(ConfigMap).create({ metadata: { ...metadata, labels: { copy: 'yes' } }, data: { a: 'x' } });

  await eventually(async () => expect((await admin.client(Secret).get(metadata))?.data).toEqual({ a: 'eA==' }));
  await installed.uninstall();
});

it('fails the test of a program that lacks a right', async () => {
  let refusal;
  const reader = reconcilerFor(ConfigMap)({
    watch: watching('read'),
    inject: { cluster },
    reconcile: async (_, given) =>
      void (await given.cluster
        .client(Secret)
        .get(metadata)
        .catch((error) => (refusal = error))),
  });
  const installed = await installProgram(plane, program('reader', [reader]));
  await installed.start();
  await admin.client(ConfigMap).create({ metadata: { ...metadata, name: 'b', labels: { read: 'yes' } } });

  await eventually(() => expect(refusal).toMatchObject({ code: 403 }));
  await eventually(async () => expect(await readFile(plane.auditLog, 'utf8')).toMatch(/:reader".*"forbid"/));
  await expect(installed.uninstall()).rejects.toThrow('secrets');
});

it('gives workloads Pods and a status that the real server takes', async () => {
  let behavior = 'unready';
  const workloads = await startWorkloads(plane, { pod: () => behavior });
  onTestFinished(() => workloads.stop());
  const spec = { ...deploymentSpec(), replicas: 2 };
  const statusOf = async (kind) => (await admin.client(kind).get(metadata)).status;
  await admin.client(Deployment).create({ metadata, spec });
  await eventually(async () =>
    expect(await statusOf(Deployment)).toMatchObject({ replicas: 2, unavailableReplicas: 2 }),
  );

  behavior = 'healthy';
  await admin.client(StatefulSet).create({ metadata, spec });
  await admin
    .client(Job)
    .create({ metadata, spec: { template: { spec: { ...spec.template.spec, restartPolicy: 'Never' } } } });
  for (const kind of [Deployment, StatefulSet]) {
    await eventually(async () => expect(await statusOf(kind)).toMatchObject({ readyReplicas: 2 }));
    await admin
      .client(kind)
      .patch(metadata, { spec: { template: deploymentSpec([{ name: 'app', image: 'new' }]).template } });
    await eventually(async () =>
      expect(await statusOf(kind)).toMatchObject({
        observedGeneration: 2,
        replicas: 2,
        updatedReplicas: 2,
        readyReplicas: 2,
      }),
    );
  }
  await eventually(async () => expect(await statusOf(Job)).toMatchObject({ succeeded: 1 }));
  const images = (await admin.client(Pod).list({ namespace: 'default' })).map((pod) => pod.spec.containers[0].image);
  expect(images.sort()).toEqual(['app', 'new', 'new', 'new', 'new']);
});

it('converts in a simulation as the real server does, with its pruning and defaults', async () => {
  const Next = defineKind({ group: Widget.group, version: 'v2', kind: 'Widget', plural: 'widgets', namespaced: true });
  const conversion = converting(Widget, {
    kind: Next,
    toHub: ({ spec }) => ({ spec: { args: [spec.colour], unknown: true } }),
    fromHub: ({ spec }) => ({ spec: { colour: spec.args[0] } }),
  });
  const app = program('converter', [
    conversion,
    reconcilerFor(Widget)({ inject: { widgets: client(Widget, { verbs: ['get'] }) }, reconcile() {} }),
  ]);
  const play = async (clientOf) => {
    const made = await clientOf(Next).create({ metadata, spec: { colour: 'red', size: 5, tags: ['lost'] } });
    const patched = await clientOf(Next).patch(metadata, { spec: { colour: 'blue' } });
    const [stored] = await clientOf(Widget).list({ namespace: 'default' });
    return [made, patched, stored].map(({ apiVersion, spec }) => ({ apiVersion, spec }));
  };
  let simulated;
  await simulate({
    controllers: app,
    seeds: [0],
    scenario: async (user) => void (simulated = await play(user.client)),
  });

  const installed = await installProgram(plane, app);
  onTestFinished(installed.uninstall);
  await installed.start();
  await eventually(() => admin.client(Next).create({ metadata, spec: { colour: 'red' } }, { dryRun: true }));
  expect(simulated).toEqual(await play((kind) => admin.client(kind)));
  expect(simulated[2].spec).toEqual({ args: ['blue'], size: 1 });
});
