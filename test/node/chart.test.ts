// The chart of keelson-bindings with running Pods, and its debug page through a port-forward.
import { createInterface } from 'node:readline';
import { MutatingWebhookConfiguration, Pod, Secret } from '@keelson/kube/kinds';
import { expect, it, onTestFinished } from 'vitest';
import { Sandbox } from '../../packages/testing/src/process/sandbox.js';
import { DAY_MS, issue } from '../../packages/webhook/src/certificates/issue.js';
import { deployment } from '../bindings/fixtures/objects.js';
import { card, textOf, useBrowser } from '../browser/use-browser.js';
import { helm, render } from '../support/helm.js';
import { listOf, stepsIn } from '../support/index.js';
import { isBound, secretOf } from './fixtures/objects.js';
import { admissionTraffic } from './support/admissions.js';
import { keelsonImage } from './support/images.js';
import { SYSTEM, useNode } from './support/use-node.js';

const PROGRAM = 'keelson-bindings';
const CHART = `charts/${PROGRAM}`;
const UNUSED_CRD = 'twitterbindings.bindings.mattmoor.dev';

const admin = useNode(keelsonImage);
const open = useBrowser();

const release = (args, values) =>
  helm([...args, `--namespace=${SYSTEM}`], { kubeconfig: admin.node.kubeconfig, values });
const reviewKey = async () => await admin.cluster.client(Secret).get({ namespace: SYSTEM, name: `${PROGRAM}-review` });

async function settled() {
  await admin.rolledOut(SYSTEM, PROGRAM);
  await expect.poll(() => admin.cluster.client(Pod).list({ namespace: SYSTEM })).toHaveLength(2);
}

it('moves from the kustomization and is upgraded with no failed admission, and keeps the review key', async () => {
  await admin.install('config/bindings');
  await settled();
  const [key, traffic] = [await reviewKey(), await admissionTraffic(admin, 'shop')];
  const [, ...move] = (await stepsIn('docs/helm.md', 'Moving from the kustomization'))
    .replaceAll('\\\n', '')
    .trim()
    .split(/\s+/);

  await helm(move, { kubeconfig: admin.node.kubeconfig });
  await release(['upgrade', PROGRAM, CHART, '--wait'], {
    flags: ['--debug'],
    resources: { limits: { memory: '1Gi' } },
  });

  await settled();
  await traffic.flows();
  expect([traffic.failures, await reviewKey()]).toEqual([[], key]);
  const metrics = await admin.shell(
    `kubectl exec --namespace=${SYSTEM} deployment/${PROGRAM} -- wget -qO- 127.0.0.1:8080/metrics`,
  );
  const heapMebibytes = Number(/^nodejs_heap_size_limit_bytes (\d+)/m.exec(metrics)[1]) / 2 ** 20;
  expect(heapMebibytes).toSatisfy((size) => size >= 768 && size < 900);
});

it('shows the debug page of each Pod through kubectl port-forward', async () => {
  const sandbox = await Sandbox.open();
  onTestFinished(() => sandbox.close());
  const owners = [];
  for (const { metadata } of await admin.podsOf(PROGRAM)) {
    const { kubectlPath, kubeconfig } = admin.node;
    const forward = sandbox.spawn(kubectlPath, [
      `--kubeconfig=${kubeconfig}`,
      'port-forward',
      '--address=127.0.0.1',
      `--namespace=${SYSTEM}`,
      metadata.name,
      ':8080',
    ]);
    const { value: line } = await createInterface(forward.stdout)[Symbol.asyncIterator]().next();
    forward.stdout.resume();
    const page = await open(`http://${/127\.0\.0\.1:\d+/.exec(line)[0]}/debug/`);

    await page.getByRole('searchbox').fill('sqlbinding/all');

    await textOf(page.locator('header.bar')).toMatch(new RegExp(`${metadata.name}_\\w+ Live`));
    await textOf(card(page, 'Keys').getByRole('listitem')).toMatch(/^OK shop\/all /);
    await card(page, 'Keys').getByRole('link').click();
    await textOf(page.locator('.heading')).toMatch(/shop\/all Ready$/);
    owners.push((await card(page, 'Controller').innerText()).includes('This replica'));
    await page.close();
  }
  expect(new Set(owners)).toEqual(new Set([false, true]));
});

it('leaves the bindings at the uninstall, and no webhook that would refuse their workloads', async () => {
  await release(['uninstall', PROGRAM, '--wait']);
  await expect.poll(() => admin.cluster.client(Pod).list({ namespace: SYSTEM })).toEqual([]);

  await admin.apply('shop', deployment('while-removed', { database: 'orders' }));

  expect(await admin.cluster.client(MutatingWebhookConfiguration).list()).toEqual([]);
  await admin.ready('shop', 'sqlbinding/all');
});

it("carries on when installed again, serves cert-manager's certificate, and survives server-side upgrades", async () => {
  // There is no cert-manager here, so the test takes its kinds and does its part.
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const standIn = (kind, plural) => ({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.cert-manager.io` },
    spec: {
      group: 'cert-manager.io',
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  });
  await admin.node.kubectl(['create', '-f', '-'], {
    input: listOf([standIn('Issuer', 'issuers'), standIn('Certificate', 'certificates')]),
  });
  await admin.shell('kubectl wait --for=condition=Established crds --all');
  const values = { certManager: { enabled: true } };
  const { spec } = (await render(CHART, values)).find(
    ({ kind, metadata }) => kind === 'Certificate' && metadata.name === PROGRAM,
  );
  const { ca, cert, key } = await issue(spec.dnsNames, Date.now(), DAY_MS);
  await admin.node.kubectl(['create', `--namespace=${SYSTEM}`, '-f', '-'], {
    input: listOf([secretOf(spec.secretName, { 'ca.crt': ca, 'tls.crt': cert, 'tls.key': key })]),
  });

  await admin.shell(`kubectl delete crd ${UNUSED_CRD}`);

  await release(['install', PROGRAM, CHART, '--wait'], values);

  await settled();
  await admin.shell(`kubectl wait --for=condition=Established --timeout=0 crd/${UNUSED_CRD}`);
  const meanwhile = async () =>
    JSON.parse(await admin.shell('kubectl get deployment while-removed --namespace=shop --output=json'));
  await expect.poll(async () => isBound(await meanwhile())).toBe(true);
  const { webhooks } = await admin.cluster.client(MutatingWebhookConfiguration).get({ name: PROGRAM });
  expect(atob(webhooks[0].clientConfig.caBundle)).toContain(ca);
  const traffic = await admissionTraffic(admin, 'later');
  await release(['upgrade', PROGRAM, CHART, '--wait'], {
    ...values,
    settings: { 'config-bindings': { 'selection-mode': 'exclusion' } },
    flags: ['--workers=4'],
  });
  await release(['rollback', PROGRAM, '--wait']);
  await settled();
  await traffic.flows();
  expect(traffic.failures).toEqual([]);
});
