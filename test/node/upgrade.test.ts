// From the first release to this commit and back, by the steps of the changelog and the manual.
import { Deployment, MutatingWebhookConfiguration, Pod } from '@keelson/kube/kinds';
import { describe, expect, it, onTestFinished } from 'vitest';
import { binding, deployment, named, secret } from '../bindings/fixtures/objects.js';
import { stepsIn } from '../support/index.js';
import { bindingsOf, running } from './fixtures/objects.js';
import { admissionTraffic } from './support/admissions.js';
import { fixturesImage, keelsonImage, releaseImage, releaseManifests } from './support/images.js';
import { SYSTEM, useNode } from './support/use-node.js';

const PROGRAMS = ['keelson-bindings', 'site-controller'];
const PROTECT = 'First, protect the namespace and the CRDs';
const BINDINGS = ['sqlbinding/orders', 'servicebinding/orders', 'sinkbinding/orders', 'googlecloudsqlbinding/reports'];

const isReady = ({ status }) => status.conditions?.some((one) => one.type === 'Ready' && one.status === 'True');

describe.each(['--server-side=false', '--server-side'])('with kubectl apply %s', (how) => {
  const admin = useNode(keelsonImage, releaseImage, fixturesImage);

  /** Gives the programs that have had Ready Pods of both releases at once. */
  async function watchOverlap() {
    const pods = admin.cluster.informer(Pod, { namespace: SYSTEM });
    onTestFinished(() => pods.stop());
    const overlapped = new Set();
    pods.changes.subscribe(() => {
      for (const program of PROGRAMS) {
        const ready = pods.list({ selector: { matchLabels: { 'app.kubernetes.io/name': program } } }).filter(isReady);
        if (new Set(ready.map(({ spec }) => spec.containers[0].image)).size > 1) overlapped.add(program);
      }
    });
    await pods.start();
    return overlapped;
  }

  async function settled() {
    await admin.rolledOut(SYSTEM, ...PROGRAMS);
    await expect.poll(() => admin.cluster.client(Pod).list({ namespace: SYSTEM })).toHaveLength(2 * PROGRAMS.length);
    await admin.ready('shop', 'site/hello', ...BINDINGS);
  }

  /** How often each workload has rolled out. */
  async function revisions() {
    const deployments = await admin.cluster.client(Deployment).list({ namespace: 'shop' });
    return Object.fromEntries(
      deployments.map(({ metadata }) => [
        metadata.name,
        Number(metadata.annotations['deployment.kubernetes.io/revision']),
      ]),
    );
  }

  const usesPrivatePaths = async () => {
    const { webhooks } = await admin.cluster.client(MutatingWebhookConfiguration).get({ name: 'keelson-bindings' });
    return webhooks.some(({ name, rules }) => name === 'bindings.mutate.private.keelson.dev' && rules?.length > 0);
  };

  it('fails no admission, and rolls out only the workload whose proxy changes', async () => {
    const site = await admin.manifestsOf('examples/site/main.ts', 'site');
    await admin.shell(`for name in bindings site; do kubectl apply ${how} -k ${releaseManifests}/$name; done`);
    await admin.rolledOut(SYSTEM, ...PROGRAMS);
    await admin.node.run('ctr', [
      '--namespace=k8s.io',
      'images',
      'tag',
      `docker.io/library/${fixturesImage.name}`,
      'docker.io/nginxinc/nginx-unprivileged:1.28',
    ]);
    await admin.apply(
      'shop',
      ...bindingsOf('orders'),
      running('orders'),
      secret(),
      binding('reports', named('reports')),
      deployment('reports'),
    );
    await admin.shell('kubectl apply --namespace=shop -f examples/site/sample.yaml');
    await settled();
    await admin.rolledOut('shop', 'orders', 'hello', 'reports');
    const podsInShop = () =>
      admin.shell(`kubectl get pods --namespace=shop --output=jsonpath='{.items[*].metadata.uid}'`);
    await expect.poll(async () => (await podsInShop()).split(' ')).toHaveLength(2);
    const [before, pods, overlapped] = [await revisions(), await podsInShop(), await watchOverlap()];
    const traffic = await admissionTraffic(admin, 'traffic');

    await admin.shell(await stepsIn('CHANGELOG.md', PROTECT));
    await admin.shell((await stepsIn('CHANGELOG.md', PROTECT, 1)).replaceAll('config/', `${site}/`));
    await admin.shell(`sh ${site}/setup.sh adopt sites.example.com`);
    await admin.install('config/bindings', how);
    await admin.install(site, how);

    await settled();
    await expect.poll(usesPrivatePaths).toBe(true);
    await traffic.flows();
    expect(overlapped).toEqual(new Set(PROGRAMS));
    await expect.poll(revisions).toEqual({ ...before, reports: before.reports + 1 });
    expect(await podsInShop()).toBe(pods);
    // The new controller has taken the Site over.
    await admin.shell(`kubectl patch site hello --namespace=shop --type=merge --patch='{"spec":{"replicas":0}}'`);
    await admin.shell(`kubectl wait deployment/hello --namespace=shop --for=jsonpath='{.spec.replicas}'=0`);
    expect(traffic.failures).toEqual([]);

    await admin.shell(`kubectl apply ${how} -f ${releaseManifests}/bindings/program.yaml`);

    await settled();
    await traffic.flows();
    expect((await revisions()).orders).toBe(before.orders);
    expect(traffic.failures).toEqual([]);
  });
});
