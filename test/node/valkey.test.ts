// The example operator, with real servers.
import { chmodSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PodClient } from '@keelson/kube';
import { PersistentVolumeClaim, Pod, Secret, Service, StatefulSet } from '@keelson/kube/kinds';
import { eventually } from '@keelson/testing';
import { expect, it } from 'vitest';
import { Valkey } from '../../examples/valkey/valkey.js';
import { fixturesImage, valkeyImage } from './support/images.js';
import { SYSTEM, useNode } from './support/use-node.js';

const admin = useNode(fixturesImage, valkeyImage);
const namespace = 'shop';
const key = { namespace, name: 'cache' };
const slowly = { timeoutMs: 120_000 };

const pods = () => new PodClient(admin.cluster);
const valkey = () => admin.cluster.client(Valkey).get(key);
const servers = () =>
  admin.cluster.client(Pod).list({ namespace, selector: { matchLabels: { 'app.kubernetes.io/name': 'valkey' } } });
const edit = (spec) => admin.cluster.client(Valkey).patch(key, { spec });
const conditionOf = async (type) => (await valkey()).status.conditions.find((one) => one.type === type);

/** From a client's Pod, through the Service. */
async function cli(...commands: string[]) {
  const { spec } = await admin.cluster.client(Service).get(key);
  const { data } = await admin.cluster.client(Secret).get({ namespace, name: 'cache-password' });
  const stdin = [`AUTH ${atob(data.password)}`, ...commands, ''].join('\n');
  const { stdout } = await pods().exec({ namespace, name: 'client' }, ['valkey-cli', '-t', '2', '-h', spec.clusterIP], {
    stdin,
  });
  return stdout.trim().split('\n').slice(1);
}

const settled = (replicas = 3) =>
  eventually(async () => {
    expect(await conditionOf('Ready')).toMatchObject({
      status: 'True',
      observedGeneration: (await valkey()).metadata.generation,
    });
    expect(await servers()).toHaveLength(replicas);
    expect(await cli('SET probe 1', `WAIT ${replicas - 1} 1000`)).toEqual(['OK', String(replicas - 1)]);
  }, slowly);

async function kill(pod) {
  const id = pod.status.containerStatuses[0].containerID.replace('containerd://', '');
  await admin.node.run('ctr', ['--namespace=k8s.io', 'tasks', 'kill', '--signal=SIGKILL', id]);
}

it('starts a primary with replicas, under Roles for two namespaces of which one is made later', async () => {
  const folder = await admin.manifestsOf('examples/valkey/main.ts', 'valkey', `--namespace=${namespace},later`);
  const client = { name: 'client', image: valkeyImage.name, command: ['sleep', '1h'] };
  await admin.apply(namespace, {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'client' },
    spec: { containers: [client], terminationGracePeriodSeconds: 0 },
  });
  await expect(admin.install(folder)).rejects.toThrow('namespaces "later" not found');
  await admin.rolledOut(SYSTEM, 'valkey-operator');

  await admin.cluster.client(Valkey).create({ metadata: key, spec: { image: valkeyImage.name } });
  await settled();
  expect(await cli('SET key value', 'WAIT 2 5000')).toEqual(['OK', '2']);
  expect(await admin.node.kubectl(['get', 'clusterroles', '--output=name'])).not.toContain('valkey');
});

it('reads and follows logs, and reports the exit code of a command', async () => {
  const pod = { namespace, name: (await valkey()).status.primary };
  expect(await pods().logs(pod)).toContain('Ready to accept connections');
  expect((await pods().logs(pod, { tailLines: 2 })).trim().split('\n')).toHaveLength(2);
  const lines = pods().followLogs(pod, { tailLines: 1 });
  await lines.next();
  await cli('BGSAVE');
  let seen;
  for await (seen of lines) if (seen.includes('Background saving started')) break;
  expect(seen).toContain('Background saving started');

  const script = ['sh', '-c', 'cat; echo "$0" >&2; exit 3', 'a b&c=é'];
  expect(await pods().exec(pod, script, { stdin: 'in' })).toEqual({ stdout: 'in', stderr: 'a b&c=é\n', exitCode: 3 });
  await expect(pods().exec(pod, ['no-such-program'])).rejects.toThrow('no-such-program');
  await expect(pods().exec(pod, ['true'], { container: 'other' })).rejects.toMatchObject({ code: 400 });
  await expect(pods().exec(pod, ['head', '-c', '20000000', '/dev/zero'])).rejects.toThrow('more than 16 MiB');
  const signal = AbortSignal.timeout(500);
  await expect(new PodClient(admin.cluster, { signal }).exec(pod, ['sleep', '60'])).rejects.toMatchObject({
    name: 'TimeoutError',
  });
});

it('keeps the key through an upgrade that takes the primary last, while the operator is killed', async () => {
  const before = { primary: (await valkey()).status.primary, pods: await servers() };
  const isNew = ({ metadata }) => !before.pods.some((old) => old.metadata.uid === metadata.uid);
  await edit({ resources: { limits: { memory: '128Mi' } } });
  await eventually(async () => expect((await servers()).some(isNew)).toBe(true), slowly);
  await Promise.all((await admin.podsOf('valkey-operator')).map(kill));
  await settled();

  const after = (await servers()).toSorted((a, b) => a.metadata.resourceVersion - b.metadata.resourceVersion);
  expect(after.every(isNew)).toBe(true);
  expect(after.at(-1).metadata.name).toBe(before.primary);
  expect(await cli('GET key', 'CONFIG GET maxmemory')).toEqual(['value', 'maxmemory', String(96 * 2 ** 20)]);
});

it('keeps the key when the primary is killed, and comes back empty', async () => {
  const { primary } = (await valkey()).status;
  await kill((await servers()).find(({ metadata }) => metadata.name === primary));
  await eventually(async () => expect((await valkey()).status.primary).not.toBe(primary), slowly);
  await settled();
  expect(await cli('GET key')).toEqual(['value']);
});

it('writes a scheduled backup that holds the key', async () => {
  const path = join(admin.node.folder, 'backups');
  mkdirSync(path);
  chmodSync(path, 0o777);
  const shared = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
  const size = { storage: '1Gi' };
  await admin.apply(
    namespace,
    {
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name: 'backups' },
      spec: { ...shared, capacity: size, hostPath: { path } },
    },
    {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name: 'backups' },
      spec: { ...shared, resources: { requests: size } },
    },
  );
  await edit({ backup: { schedule: '* * * * *', timeZone: 'Asia/Kolkata', claimName: 'backups' } });
  await eventually(async () => expect(await conditionOf('BackedUp')).toMatchObject({ status: 'True' }), slowly);
  await edit({ backup: null });
  expect(readFileSync(join(path, readdirSync(path).toSorted()[0]), 'latin1')).toMatch(/^(VALKEY|REDIS).*key.value/s);
});

it('scales down to one server, rests while it is paused, and is deleted all the same', async () => {
  await edit({ replicas: 1 });
  await settled(1);
  expect(await cli('GET key')).toEqual(['value']);

  await admin.node.kubectl(['annotate', 'valkey/cache', `--namespace=${namespace}`, 'keelson.dev/paused=true']);
  await edit({ replicas: 2 });
  await eventually(async () =>
    expect(await conditionOf('Ready')).toMatchObject({ status: 'Unknown', reason: 'Paused' }),
  );
  expect((await admin.cluster.client(StatefulSet).getScale(key)).replicas).toBe(1);

  await admin.cluster.client(Valkey).delete(key);
  await eventually(async () => {
    const left = await admin.node.kubectl(['get', 'all,secrets,pdb', `--namespace=${namespace}`, '--output=name']);
    expect(left.trim()).toBe('pod/client');
  }, slowly);
  expect(await admin.cluster.client(PersistentVolumeClaim).list({ namespace })).toHaveLength(1);
});
