import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { GoogleCloudSQLBinding } from '@keelson/bindings';
import { CustomResourceDefinition, Deployment } from '@keelson/kube/kinds';
import { eventually } from '@keelson/testing';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { install, repository, scratchFolder } from '../support/index.js';
import { binding, deployment, named } from './fixtures/objects.js';
import { hasProxy, World } from './fixtures/world.js';

const manifests = join(repository, 'config/bindings');
const [crds, program] = [join(manifests, 'crds.yaml'), join(manifests, 'program.yaml')];

let world: World;

beforeAll(async () => {
  world = await World.start({});
});

afterAll(() => world?.stop());

/** There are no nodes, so the test runs the Deployment's replica, and points the Services at it. */
async function installed() {
  await world.plane.kubectl(['apply', '-k', manifests]);
  // A replica that was killed holds its Lease for a while.
  await world.plane.kubectl(['delete', 'leases', '--all', '--namespace=keelson-system']);
  // Deleting the program takes its rights a moment before it ends, while it still looks for its deleted kinds.
  const allowForbidden =
    /webhookconfigurations|leases|(list|watch) (resource \\?"|\/apis\/\S+\/)\w+(bindings|mappings)\b/;
  return await install(world.plane, 'keelson-bindings', { namespace: 'keelson-system', allowForbidden });
}

async function boundWorkload() {
  const space = await world.space();
  const original = await space.create(deployment('orders'));
  await space.create(binding('db', named('orders')));
  await space.ready('db');
  const current = () => space.get(Deployment, 'orders');
  expect(hasProxy(await current())).toBe(true);
  return {
    space,
    current,
    async expectOriginal() {
      const { spec, metadata } = await current();
      expect([spec, metadata.annotations]).toEqual([original.spec, original.metadata.annotations]);
    },
  };
}

async function runManualsSteps() {
  const manual = await readFile(join(repository, 'docs/operations.md'), 'utf8');
  const [, steps] = /^## Uninstall\n.*?```sh\n(.*?)```/ms.exec(manual)!;
  const { kubeconfig, kubectlPath } = world.plane;
  const PATH = [dirname(kubectlPath), process.env['PATH']].join(delimiter);
  const env = { PATH, KUBECONFIG: kubeconfig, HOME: await scratchFolder() };
  await promisify(execFile)('sh', ['-ec', steps!], { cwd: repository, env });
}

const remaining = () => world.plane.kubectl(['get', '-f', crds, '-f', program, '--ignore-not-found', '-o', 'name']);

it("leaves workloads as they were, and nothing of the program, by the manual's steps", async () => {
  const replica = await (await installed()).start();
  const workloads = [await boundWorkload(), await boundWorkload()];
  expect(await remaining()).toContain('mutatingwebhookconfiguration');

  await runManualsSteps();
  await replica.stop('SIGKILL');

  expect(await remaining()).toBe('');
  for (const workload of workloads) {
    await workload.expectOriginal();
    await workload.space.create(deployment('later'));
  }
});

it('finishes an uninstall that removed the program first, once it is installed again', async () => {
  const first = await installed();
  await first.start();
  const workload = await boundWorkload();
  await first.uninstall();
  await world.plane.kubectl(['delete', '-f', program, '-f', crds, '--ignore-not-found', '--wait=false']);
  await eventually(async () => {
    expect((await workload.space.get(GoogleCloudSQLBinding, 'db')).metadata.deletionTimestamp).toBeDefined();
  });
  expect(hasProxy(await workload.current())).toBe(true);
  // A CRD that went only after it was applied again would be missing.
  const name = `${GoogleCloudSQLBinding.plural}.${GoogleCloudSQLBinding.group}`;
  const definitions = world.cluster.client(CustomResourceDefinition);
  await expect.poll(async () => (await definitions.list()).map(({ metadata }) => metadata.name)).toEqual([name]);

  const replica = await (await installed()).start({ wait: false });

  await replica.until(async () => expect(await definitions.get({ name })).toBeUndefined());
  await workload.expectOriginal();
});
