import { writeFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { readManifests } from '@keelson/manifest';
import { eventually, startControlPlane, type ControlPlane } from '@keelson/testing';
import { afterAll, beforeAll, expect, it } from 'vitest';
import {
  freePort,
  freshNamespace,
  install,
  listOf,
  repository,
  scratchFolder,
  shell,
  startController,
} from '../support/index.js';

const CONFIG = join(repository, 'config/bindings');
const OUTLIVING = ['-f', join(CONFIG, 'namespace.yaml'), '-f', join(CONFIG, 'crds.yaml')];
const namespace = 'keelson-system';
let plane: ControlPlane;

beforeAll(async () => {
  plane = await startControlPlane({ controllers: ['deployment', 'replicaset', 'clusterrole-aggregation'] });
});

afterAll(() => plane?.stop());

const get = async (...args) => JSON.parse(await plane.kubectl(['get', '--output=json', ...args]));
const create = (...objects) => plane.kubectl(['create', '-f', '-'], { input: listOf(objects) });

/** No network leads to a ClusterIP here. This overlay changes only where the webhooks are. */
async function reachingLoopback(port: number) {
  const patches = (await readManifests([join(CONFIG, 'program.yaml')])).flatMap(
    ({ object: { kind, metadata, webhooks } }) => {
      const changes =
        kind === 'Service'
          ? [{ path: '/spec', value: { type: 'ExternalName', externalName: 'localhost' } }]
          : webhooks?.map((_, index) => ({ path: `/webhooks/${index}/clientConfig/service/port`, value: port }));
      const patch = JSON.stringify(changes?.map((change) => ({ op: 'replace', ...change })));
      return changes ? [{ target: { kind, name: metadata.name }, patch }] : [];
    },
  );
  const folder = await scratchFolder();
  await writeFile(
    join(folder, 'kustomization.yaml'),
    JSON.stringify({ resources: [relative(folder, CONFIG)], patches }),
  );
  return folder;
}

const installed = async () => (await get('-f', join(CONFIG, 'program.yaml'), ...OUTLIVING)).items;

/** What an apply could change, and the generation that would show a change that was undone since. */
function essentials({ metadata: { name, generation, labels }, status: _, ...content }) {
  // A Deployment counts changes of annotations too, and kubectl keeps one of its own.
  return { name, labels, content, generation: content.kind === 'Deployment' ? undefined : generation };
}

const webhooksIn = (objects) => objects.filter(({ webhooks }) => webhooks).map(essentials);
const othersIn = (objects) => objects.filter(({ webhooks }) => !webhooks).map(essentials);

it('installs config/bindings, fights nothing when applied again, and uninstalls alone', async () => {
  await shell(plane, 'sh config/bindings/setup.sh');
  await plane.kubectl(['apply', '--warnings-as-errors', '-k', CONFIG]);
  const pods = () => get('pods', '-n', namespace);
  await expect.poll(async () => (await pods()).items).toHaveLength(2);
  await expect(plane.kubectl(['run', 'lax', '--image=lax', '-n', namespace])).rejects.toThrow(
    'PodSecurity "restricted',
  );

  const labels = { 'bindings.mattmoor.dev/controller': 'true' };
  const rules = [{ apiGroups: ['example.com'], resources: ['gizmos'], verbs: ['patch'] }];
  await create({
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'ClusterRole',
    metadata: { name: 'more', labels },
    rules,
  });
  const as = `--as=system:serviceaccount:${namespace}:keelson-bindings`;
  await eventually(async () => expect(await plane.kubectl(['auth', 'can-i', '--list', as])).toContain('gizmos'));

  const webhookPort = await freePort();
  const overlay = await reachingLoopback(webhookPort);
  await plane.kubectl(['apply', '-k', overlay]);
  const kubeconfig = await plane.kubeconfigFor({ namespace, serviceAccount: 'keelson-bindings' });
  const running = await startController('keelson-bindings', {
    kubeconfig,
    webhookPort,
    args: ['--bind-address=127.0.0.1'],
  });
  const example = ['-n', await freshNamespace(plane), '-f', join(repository, 'examples/cloudsql')];
  await plane.kubectl(['apply', ...example]);
  await plane.kubectl(['wait', '--for=condition=Ready', ...example.slice(0, 2), 'googlecloudsqlbinding/orders-db']);
  const before = await installed();
  expect(JSON.stringify(webhooksIn(before))).toContain(example[1]);

  await shell(plane, 'sh config/bindings/setup.sh');
  for (const flags of [[], ['--server-side'], ['--server-side', '--field-manager=gitops'], []]) {
    const apply = (...more) => plane.kubectl(['apply', ...flags, ...more, '-k', overlay]);
    // The program replaces its webhooks' keys and narrows their scope on a schedule. A dry run changes nothing, so it can
    // be repeated when such a write comes between the two reads.
    await eventually(async () => {
      const { items } = JSON.parse(await apply('--dry-run=server', '--output=json'));
      expect(webhooksIn(items)).toEqual(webhooksIn(await installed()));
    });
    await apply();
    expect(othersIn(await installed())).toEqual(othersIn(before));
  }
  expect(await plane.kubectl(['diff', '-k', overlay])).toBe('');
  expect((await get('replicasets', '-n', namespace)).items).toHaveLength(1);
  expect(await running.stop()).toBe(0);
  expect(running.logs.filter(({ level }) => level === 'error')).toEqual([]);

  await plane.kubectl(['delete', '-k', CONFIG]);
  const { items: left } = await get('--ignore-not-found', '-f', join(CONFIG, 'program.yaml'), ...OUTLIVING);
  expect(left.map(({ kind, metadata }) => [kind, metadata.deletionTimestamp])).toEqual([
    ['Namespace', undefined],
    ...(await readManifests([join(CONFIG, 'crds.yaml')])).map(() => ['CustomResourceDefinition', undefined]),
  ]);
});

it('fails a test whose program does what it has not declared', async () => {
  const app = await install(plane, 'test/manifests/fixtures/greedy.ts');
  await app.start();
  await expect(app.uninstall()).rejects.toThrow(/needs more than it declares:.*cannot list resource .*secrets/s);
});

it('runs under the rights that --namespace leaves it', async () => {
  const team = await freshNamespace(plane);
  const app = await install(plane, 'keelson-bindings', { args: [`--namespace=${team}`] });
  await app.start();
  await plane.kubectl(['apply', '-n', team, '-f', join(repository, 'examples/cloudsql')]);
  await plane.kubectl(['wait', '--for=condition=Ready', '-n', team, 'googlecloudsqlbinding/orders-db']);
  await plane.kubectl(['delete', '-n', team, 'googlecloudsqlbinding/orders-db']);
  await expect(plane.kubectl(['get', 'secrets', '-n', 'default', `--as=${app.user}`])).rejects.toThrow('cannot list');
});
