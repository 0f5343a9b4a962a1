// Releases of the charts on a real API server. `test/node/chart.test.ts` has those with running Pods.
import { defineKind, thaw } from '@keelson/kube';
import { CustomResourceDefinition } from '@keelson/kube/kinds';
import { afterEach, beforeAll, expect, it } from 'vitest';
import { deployment } from '../bindings/fixtures/objects.js';
import { helm } from '../support/helm.js';
import { freshNamespace, listOf, shell, stepsIn, useControlPlane } from '../support/index.js';
import { runJobs } from './fixtures/hook-jobs.js';

const CHART = 'charts/keelson-bindings';
const SQL = 'sqlbindings.bindings.mattmoor.dev';
const SINKS = 'sinkbindings.sources.knative.dev';
const WEBHOOKS = 'mutatingwebhookconfigurations,validatingwebhookconfigurations';

let plane, admin, jobs;
useControlPlane((started) => ({ plane, admin } = started));
beforeAll(async () => (jobs = await runJobs(plane, admin, 'keelson-bindings')).stop);

const run = (commands) => shell(plane, commands);
const crd = (name) => admin.client(CustomResourceDefinition).get({ name });
const helmIn = (namespace, ...args) => helm([...args, `--namespace=${namespace}`], { kubeconfig: plane.kubeconfig });

afterEach(() => run(`kubectl delete crds,${WEBHOOKS} --all`));

/** Leaves the CRD of SQLBinding as another version of the program would have installed it, with one more field. */
async function installAnotherVersion() {
  const { metadata, spec } = thaw(await crd(SQL));
  const { openAPIV3Schema: schema } = spec.versions[0].schema;
  schema.description = 'Other words.';
  schema.properties.spec.properties.later = { type: 'string' };
  const other = { metadata: { name: SQL, annotations: metadata.annotations }, spec };
  await admin.client(CustomResourceDefinition).apply(other, { fieldManager: 'keelson', force: true });
}

const isOtherVersion = async () => JSON.stringify((await crd(SQL)).spec).includes('"Other words."');

/** Another project's definition of SinkBinding. */
async function installForeign(verb) {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const names = { kind: 'SinkBinding', plural: 'sinkbindings' };
  const spec = {
    group: 'sources.knative.dev',
    scope: 'Namespaced',
    names,
    versions: [{ name: 'v1', served: true, storage: true, schema }],
  };
  const foreign = {
    apiVersion: CustomResourceDefinition.apiVersion,
    kind: 'CustomResourceDefinition',
    metadata: { name: SINKS },
    spec,
  };
  await plane.kubectl([verb, '-f', '-'], { input: JSON.stringify(foreign) });
  await run(`kubectl wait --for=condition=Established crd/${SINKS}`);
  const { metadata, spec: stored } = await crd(SINKS);
  return async () =>
    expect(await crd(SINKS)).toMatchObject({
      metadata: { uid: metadata.uid, generation: metadata.generation },
      spec: stored,
    });
}

it("upgrades our CRDs, keeps them at the uninstall with no webhook, and never touches another project's", async () => {
  const [namespace, expectUntouched] = [await freshNamespace(plane), await installForeign('create')];
  const before = await crd(SINKS);

  await helmIn(namespace, 'install', 'any.name-1', CHART);
  expect(jobs.logs.at(-1)).toMatch(/another project installed","name":"sinkbindings\.sources\.knative\.dev/);
  await installAnotherVersion();
  await helmIn(namespace, 'upgrade', 'any.name-1', CHART);
  expect(await isOtherVersion()).toBe(false);
  await helmIn(namespace, 'uninstall', 'any.name-1');

  expect(await run(`kubectl get ${WEBHOOKS} --output=name`)).toBe('');
  expect(await run('kubectl get clusterroles,clusterrolebindings --output=name')).not.toContain(namespace);
  expect(await admin.client(CustomResourceDefinition).list()).toHaveLength(8);
  await expectUntouched();
  expect(await crd(SINKS)).toEqual(before);
  // A release of another name upgrades the kept CRDs, and setup.sh knows them, for a full removal.
  await installAnotherVersion();
  await helmIn(namespace, 'install', 'another', CHART);
  expect(await isOtherVersion()).toBe(false);
  await run('sh config/bindings/setup.sh delete-crds');
  expect(await run('kubectl get crds --output=name')).toBe(`customresourcedefinition.apiextensions.k8s.io/${SINKS}\n`);
});

it.each(['apply', 'replace'])('lets go of a CRD that another project installs over with kubectl %s', async (verb) => {
  const namespace = await freshNamespace(plane);
  await helmIn(namespace, 'install', 'ours', CHART);
  const expectUntouched = await installForeign(verb);

  await helmIn(namespace, 'upgrade', 'ours', CHART);
  await helmIn(namespace, 'uninstall', 'ours');

  await expectUntouched();
});

it("keeps a later version's field through a rollback, and through an upgrade to the earlier chart", async () => {
  const namespace = await freshNamespace(plane);
  await helmIn(namespace, 'install', 'ours', CHART);
  await helmIn(namespace, 'upgrade', 'ours', CHART, '--set=image.tag=later');
  await installAnotherVersion();
  const names = { group: 'bindings.mattmoor.dev', version: 'v1alpha1', kind: 'SQLBinding', plural: 'sqlbindings' };
  const bindings = admin.client(defineKind({ ...names, namespaced: true }));
  const subject = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'orders' };
  const object = { metadata: { namespace, name: 'a' }, spec: { subject, secret: { name: 'a' }, later: 'kept' } };
  await run(`kubectl delete ${WEBHOOKS} --all`);
  await expect.poll(async () => (await bindings.apply(object)).spec.later).toBe('kept');

  await helmIn(namespace, 'rollback', 'ours');
  expect(await isOtherVersion()).toBe(true);
  await helmIn(namespace, 'upgrade', 'ours', CHART);

  expect(await isOtherVersion()).toBe(false);
  expect((await crd(SQL)).spec.versions[0].schema.openAPIV3Schema.properties.spec.properties).toHaveProperty('later');
  expect((await bindings.get(object.metadata)).spec.later).toBe('kept');
});

it("spares another project's CRD when the chart is rendered with no cluster, as Argo CD does", async () => {
  const [namespace, expectUntouched] = [await freshNamespace(plane), await installForeign('create')];

  const input = await helm(['template', 'ours', CHART, `--namespace=${namespace}`]);
  await plane.kubectl(['apply', '--server-side', '--force-conflicts', '-f', '-'], { input });

  await run(`kubectl wait --for=condition=Complete --namespace=${namespace} job/keelson-bindings-crds`);
  expect(await admin.client(CustomResourceDefinition).list()).toHaveLength(8);
  await expectUntouched();
});

it('refuses a second release of a program with webhooks, in any namespace and even with --take-ownership', async () => {
  const [first, second] = [await freshNamespace(plane), await freshNamespace(plane)];
  await helmIn(first, 'install', 'one', CHART);
  for (const [namespace, name] of [
    [second, 'one'],
    [first, 'two'],
  ]) {
    await expect(helmIn(namespace, 'install', name, CHART, '--take-ownership')).rejects.toThrow(
      `keelson-bindings is already installed in the namespace ${first}, as the release one. It has webhooks`,
    );
  }
});

it('installs a program without webhooks twice, and beside another program', async () => {
  const [first, second] = [await freshNamespace(plane), await freshNamespace(plane)];
  for (const namespace of [first, second]) await helmIn(namespace, 'install', 'gardener', 'charts/keelson-gardener');
  await helmIn(first, 'install', 'bindings', CHART);
  expect(await run(`kubectl get deployments --namespace=${first} --output=name`)).toBe(
    'deployment.apps/keelson-bindings\ndeployment.apps/keelson-gardener\n',
  );
});

it('refuses a namespace of applications, which the webhooks would skip', async () => {
  const namespace = await freshNamespace(plane);
  await plane.kubectl(['create', `--namespace=${namespace}`, '-f', '-'], { input: listOf([deployment('orders')]) });

  await expect(helmIn('default', 'install', 'ours', CHART)).rejects.toThrow(
    'skip its own namespace, and default holds',
  );
  await expect(helmIn(namespace, 'install', 'ours', CHART)).rejects.toThrow(`${namespace} holds the Deployment orders`);
  expect(await helmIn(namespace, 'install', 'ours', CHART, '--set=allowSharedNamespace=true')).toContain(
    'STATUS: deployed',
  );
});

it("takes over from the kustomization by the manual's step, and goes on upgrading its CRDs", async () => {
  await run(await stepsIn('docs/operations.md', 'Install'));
  const { uid } = (await crd(SQL)).metadata;
  const [, ...move] = (await stepsIn('docs/helm.md', 'Moving from the kustomization'))
    .replaceAll('\\\n', '')
    .trim()
    .split(/\s+/);

  await helm(move, { kubeconfig: plane.kubeconfig });
  await installAnotherVersion();
  await helmIn('keelson-system', 'upgrade', 'keelson-bindings', CHART, '--set=image.tag=later');
  expect([await isOtherVersion(), (await crd(SQL)).metadata.uid]).toEqual([false, uid]);

  await run('sh config/bindings/setup.sh delete-crds');
  expect(await run('kubectl get crds --output=name')).toBe('');
});
