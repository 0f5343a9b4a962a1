// Releases of the charts on a real API server. `test/node/chart.test.ts` has those with running Pods.
import { cp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CustomResourceDefinition } from '@keelson/kube/kinds';
import { afterEach, expect, it } from 'vitest';
import { deployment } from '../bindings/fixtures/objects.js';
import { helm } from '../support/helm.js';
import {
  freshNamespace,
  listOf,
  repository,
  scratchFolder,
  shell,
  stepsIn,
  useControlPlane,
} from '../support/index.js';

const CHART = 'charts/keelson-bindings';
const SQL = 'sqlbindings.bindings.mattmoor.dev';
const SINKS = 'sinkbindings.sources.knative.dev';
const WEBHOOKS = 'mutatingwebhookconfigurations,validatingwebhookconfigurations';

let plane, admin;
useControlPlane((started) => ({ plane, admin } = started));

const run = (commands) => shell(plane, commands);
const crd = (name) => admin.client(CustomResourceDefinition).get({ name });
const helmIn = (namespace, ...args) => helm([...args, `--namespace=${namespace}`], { kubeconfig: plane.kubeconfig });

afterEach(() => run(`kubectl delete crds,${WEBHOOKS} --all`));

/** A later version of the chart, in which each CRD describes its kind in other words. */
async function laterChart() {
  const chart = await scratchFolder();
  await cp(join(repository, CHART), chart, { recursive: true });
  for (const name of [SQL, SINKS]) {
    const file = join(chart, `files/crds/${name}.yaml`);
    await writeFile(file, (await readFile(file, 'utf8')).replace(/description: .*/, 'description: Later.'));
  }
  return chart;
}

const isLater = async (name) => JSON.stringify((await crd(name)).spec).includes('"Later."');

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

  const notes = await helmIn(namespace, 'install', 'any.name-1', CHART);
  expect(notes).toMatch(/left as they are.*\n +sinkbindings\.sources\.knative\.dev/);
  await helmIn(namespace, 'upgrade', 'any.name-1', await laterChart());
  expect(await isLater(SQL)).toBe(true);
  await helmIn(namespace, 'uninstall', 'any.name-1');

  expect(await run(`kubectl get ${WEBHOOKS} --output=name`)).toBe('');
  expect(await admin.client(CustomResourceDefinition).list()).toHaveLength(8);
  await expectUntouched();
  expect(await crd(SINKS)).toEqual(before);
  // Under another name, a release takes the kept CRDs over. setup.sh still knows them, for a full removal.
  await helmIn(namespace, 'install', 'another', CHART, '--take-ownership');
  expect(await isLater(SQL)).toBe(false);
  await run('sh config/bindings/setup.sh delete-crds');
  expect(await run('kubectl get crds --output=name')).toBe(`customresourcedefinition.apiextensions.k8s.io/${SINKS}\n`);
});

it.each(['apply', 'replace'])('lets go of a CRD that another project installs over with kubectl %s', async (verb) => {
  const namespace = await freshNamespace(plane);
  await helmIn(namespace, 'install', 'ours', CHART);
  const expectUntouched = await installForeign(verb);
  const upgrade = async () => await helmIn(namespace, 'upgrade', 'ours', await laterChart());

  if (verb === 'replace') {
    const refusal = await upgrade().then(String, ({ message }) => message);
    await run(/First run: (kubectl annotate .*=keep)/.exec(refusal)[1]);
  }
  await upgrade();

  await expectUntouched();
  expect(await isLater(SQL)).toBe(true);
  await helmIn(namespace, 'uninstall', 'ours');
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
  for (const [chart, later] of [
    [await laterChart(), true],
    [CHART, false],
  ]) {
    await helmIn('keelson-system', 'upgrade', 'keelson-bindings', chart, `--set=image.tag=${later}x`);
    expect([await isLater(SQL), (await crd(SQL)).metadata.uid]).toEqual([later, uid]);
  }

  await run('sh config/bindings/setup.sh delete-crds');
  expect(await run('kubectl get crds --output=name')).toBe('');
});
