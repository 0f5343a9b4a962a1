import { Cluster, connect, type ApiRequest } from '@keelson/kube';
import { ConfigMap, Secret } from '@keelson/kube/kinds';
import { ManualClock, startControlPlane } from '@keelson/testing';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { InformerPool } from './informer-pool.js';
import { RestoreCheck } from './restore-check.js';

// Two real servers stand for one before and after a restore: the second is at an older revision, and lacks an object.
let planes;
const namespace = 'default';
beforeAll(async () => {
  planes = await Promise.all([startControlPlane(), startControlPlane()]);
  const cluster = new Cluster({ transport: connect({ kubeconfig: planes[0].kubeconfig }) });
  const metadata = { namespace, name: 'lost' };
  await cluster.client(ConfigMap).create({ metadata });
  for (let count = 0; count < 300; count++)
    await cluster.client(ConfigMap).patch(metadata, { data: { count: `${count}` } });
  await cluster.client(Secret).create({ metadata });
  await cluster.close();
  await planes[1].kubectl(['create', 'configmap', 'kept']);
});
afterAll(() => Promise.all(planes?.map((plane) => plane.stop()) ?? []));

async function setUp() {
  const [before, after] = planes.map(({ kubeconfig }) => connect({ kubeconfig }));
  let current = before;
  const transport = {
    server: before.server,
    request: (request: ApiRequest) => current.request(request),
    watch: (request: ApiRequest) => current.watch(request),
    close: () => Promise.all([before.close(), after.close()]),
  };
  const warnings: string[] = [];
  const log = { info() {}, warn: (_, { error }) => void warnings.push(error.message), with: () => log };
  const clock = new ManualClock();
  const pool = new InformerPool(log, () => new RestoreCheck(clock, 40_000));
  const cluster = new Cluster({ transport });
  const informers = [ConfigMap, Secret].map((kind) => pool.acquire(cluster, kind, { namespace }));
  const release = () => Promise.all(informers.map((informer) => pool.release(informer)));
  onTestFinished(() => release().then(() => cluster.close()));
  await Promise.all(informers.map((informer) => informer.start()));
  const names = () => informers.map((informer) => informer.list().map(({ metadata }) => metadata.name));
  expect(names()).toEqual([['lost'], ['lost']]);
  return { before, clock, names, warnings, release, restore: () => void (current = after) };
}

it('lists again when a watch resumes on a server that has gone back', async () => {
  const { before, names, warnings, restore } = await setUp();
  restore();
  await before.close();
  await expect.poll(names).toEqual([['kept'], []]);
  expect(warnings).toContainEqual(expect.stringContaining('restore of etcd'));
});

it('lists every cache again within a minute, though no watch has broken', async () => {
  const { clock, names, warnings, restore, release } = await setUp();
  restore();
  clock.advance(59_000);
  await expect.poll(names).toEqual([['kept'], []]);
  expect(warnings).toContainEqual(expect.stringContaining('restore of etcd'));
  await release();
  expect(clock.pending).toBe(0);
});

it('asks again only once the server has answered', async () => {
  const clock = new ManualClock();
  const answers = [];
  const serverWentBack = () => new Promise((resolve) => answers.push(resolve));
  new RestoreCheck(clock, 40_000).add({ status: { phase: 'current' }, consistency: { serverWentBack } });

  await clock.advanceAsync(600_000);
  expect(answers).toHaveLength(1);

  answers[0](false);
  await expect.poll(() => clock.pending).toBe(1);
  await clock.advanceAsync(40_000);
  expect(answers).toHaveLength(2);
});
