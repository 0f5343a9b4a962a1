// Pods that come and go under steady admissions, conversions and reconciles.
import { SQLBinding } from '@keelson/bindings';
import { ConfigMap, Deployment, Lease, Pod } from '@keelson/kube/kinds';
import { beforeAll, expect, it } from 'vitest';
import { StoredCache } from './fixtures/caches.js';
import { isBound } from './fixtures/objects.js';
import { admissionTraffic } from './support/admissions.js';
import { conversionTraffic } from './support/conversions.js';
import { fixturesImage, keelsonImage } from './support/images.js';
import { Traffic } from './support/traffic.js';
import { SYSTEM, useNode } from './support/use-node.js';

const PROGRAMS = ['keelson-bindings', 'caches', 'caches-convert'];

const admin = useNode(keelsonImage, fixturesImage);

beforeAll(async () => {
  await admin.install('config/bindings');
  await admin.install(await admin.manifestsOf('test/node/fixtures/caches.ts', 'caches'));
  await admin.rolledOut(SYSTEM, ...PROGRAMS);
});

async function expectNothingLost(namespace) {
  const listed = (kind) => admin.cluster.client(kind).list({ namespace });
  const stored = Object.fromEntries(
    (await listed(StoredCache)).map(({ metadata, spec }) => [metadata.name, `${spec.seconds * 1000}`]),
  );
  const published = async () =>
    (await listed(ConfigMap)).flatMap(({ metadata, data }) => (data.ms ? [[metadata.name, data.ms]] : []));
  await expect.poll(async () => Object.fromEntries(await published())).toEqual(stored);
  const deployments = await listed(Deployment);
  expect(deployments.filter((one) => !isBound(one))).toEqual([]);
  await expect
    .poll(async () => JSON.stringify((await listed(SQLBinding))[0].status))
    .toContain(`"bound":${deployments.length}`);
}

/** Returns the failures of the requests that were sent while the disruption lasted. */
async function underTraffic(namespace, disrupt) {
  const admissions = await admissionTraffic(admin, namespace);
  const reads = await conversionTraffic(admin, namespace);
  // Each object is written only a few times, so a change that no replica reconciled stays visible.
  const writes = new Traffic((serial) =>
    admin.cluster
      .client(StoredCache)
      .apply({ metadata: { namespace, name: `cache-${Math.floor(serial / 5)}` }, spec: { seconds: serial } }),
  );
  const all = [admissions, reads, writes];
  await Promise.all(all.map((traffic) => traffic.flows()));

  await disrupt();

  await admin.rolledOut(SYSTEM, ...PROGRAMS);
  await expect
    .poll(async () => await admin.cluster.client(Pod).list({ namespace: SYSTEM }))
    .toHaveLength(2 * PROGRAMS.length);
  await Promise.all(all.map((traffic) => traffic.flows()));
  await Promise.all(all.map((traffic) => traffic.stop()));
  await expectNothingLost(namespace);
  return all.flatMap(({ failures }) => failures);
}

/** The Pod that leads a controller of a program. */
async function leaderOf(program, controller) {
  const leases = await admin.cluster.client(Lease).list({ namespace: SYSTEM });
  const holder = leases.find(({ metadata }) => metadata.name.startsWith(`${program}.${controller}.`)).spec
    .holderIdentity;
  return (await admin.podsOf(program)).find(({ metadata }) => holder.startsWith(`${metadata.name}_`));
}

const onePodOfEach = async () => [
  await leaderOf('keelson-bindings', 'sqlbinding'),
  await leaderOf('caches', 'cache'),
  (await admin.podsOf('caches-convert'))[0],
];

it('fails no request and loses nothing in a rolling restart', async () => {
  const restart = () => admin.shell(`kubectl rollout restart deployments --namespace=${SYSTEM}`);
  expect(await underTraffic('restart', restart)).toEqual([]);
});

it('fails no request and loses nothing when leaders are evicted, and keeps the other replica from following', async () => {
  const evict = ({ metadata }) =>
    admin.cluster
      .client(Pod)
      .createSubresource(metadata, 'eviction', { apiVersion: 'policy/v1', kind: 'Eviction', metadata });
  const failures = await underTraffic('eviction', async () => {
    const pods = await onePodOfEach();
    const other = (await admin.podsOf('keelson-bindings')).find(
      ({ metadata }) => metadata.uid !== pods[0].metadata.uid,
    );
    await evict(pods[0]);
    const eviction = JSON.stringify({
      apiVersion: 'policy/v1',
      kind: 'Eviction',
      metadata: { name: other.metadata.name },
    });
    const path = `/api/v1/namespaces/${SYSTEM}/pods/${other.metadata.name}/eviction?dryRun=All`;
    await expect(admin.node.kubectl(['create', '--raw', path, '-f', '-'], { input: eviction })).rejects.toThrow(
      'disruption budget',
    );
    await Promise.all(pods.slice(1).map(evict));
  });
  expect(failures).toEqual([]);
});

it('loses nothing and gives no wrong answer when leaders are killed', async () => {
  const failures = await underTraffic('kill', async () => {
    for (const { metadata, status } of await onePodOfEach()) {
      const id = status.containerStatuses[0].containerID.replace('containerd://', '');
      await admin.node.run('ctr', ['--namespace=k8s.io', 'tasks', 'kill', '--signal=SIGKILL', id]);
      const container = async () => (await admin.cluster.client(Pod).get(metadata)).status.containerStatuses[0];
      await expect.poll(container).toMatchObject({ restartCount: 1, ready: true });
    }
  });
  expect(
    failures.filter((failure) => !/failed calling webhook|conversion webhook for .* failed/.test(failure)),
  ).toEqual([]);
});
