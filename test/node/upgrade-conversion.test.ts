// A program that converts, from the first release to this commit, by the steps of the changelog.
import { EndpointSlice } from '@keelson/kube/kinds';
import { expect, it, onTestFinished } from 'vitest';
import { stepsIn } from '../support/index.js';
import { conversionTraffic } from './support/conversions.js';
import { fixturesImage, releaseImage, releaseManifests } from './support/images.js';
import { SYSTEM, useNode } from './support/use-node.js';

const admin = useNode(releaseImage, fixturesImage);

/**
 * Collects each number of ready endpoints that a Service has from now on. Requests alone would not show a moment with
 * none, because the API server keeps its connection to a Pod that has left the Service.
 */
async function watchReadyEndpoints(service: string) {
  const selector = { matchLabels: { 'kubernetes.io/service-name': service } };
  const slices = admin.cluster.informer(EndpointSlice, { namespace: SYSTEM, selector });
  onTestFinished(() => slices.stop());
  const counts = new Set();
  slices.changes.subscribe(() => {
    const endpoints = slices.list().flatMap((slice) => slice.endpoints ?? []);
    counts.add(endpoints.filter(({ conditions }) => conditions.ready).length);
  });
  await slices.start();
  return counts;
}

it('fails no conversion while the webhook moves to a Deployment of its own', async () => {
  const folder = await admin.manifestsOf('test/node/fixtures/caches.ts', 'caches');
  await admin.shell(`kubectl apply -k ${releaseManifests}/caches`);
  await admin.rolledOut(SYSTEM, 'caches');
  const traffic = await conversionTraffic(admin, 'default');
  await traffic.flows();
  const readyEndpoints = await watchReadyEndpoints('caches-startup');

  const protect = await stepsIn('CHANGELOG.md', 'First, protect the namespace and the CRDs', 1);
  await admin.shell(protect.replaceAll('config/', `${folder}/`));
  await admin.shell(`sh ${folder}/setup.sh adopt caches.example.com; sh ${folder}/setup.sh`);
  await admin.shell(`kubectl apply -k ${folder} -l app.kubernetes.io/name=caches-convert`);
  await admin.rolledOut(SYSTEM, 'caches-convert');
  await admin.shell(`kubectl apply -k ${folder}`);
  await admin.rolledOut(SYSTEM, 'caches');

  await expect
    .poll(() => admin.shell(`kubectl get pods --namespace=${SYSTEM} -o yaml`))
    .not.toContain(releaseImage.name);
  await traffic.flows();
  expect(traffic.failures).toEqual([]);
  expect(readyEndpoints).toContain(2);
  expect(readyEndpoints).not.toContain(0);
});
