import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import type { Cluster } from '@keelson/kube';
import { ConfigMap, Namespace } from '@keelson/kube/kinds';
import { eventually, startFaultProxy, type ControlPlane } from '@keelson/testing';
import { expect, it, onTestFinished } from 'vitest';
import { freshNamespace, install, runBinary, scratchFolder, useControlPlane } from '../support/index.js';

const PROGRAM = 'examples/ca-publisher/main.ts';
const DESCRIPTION = 'kubernetes.io/description';
const name = 'kube-root-ca.crt';
let plane: ControlPlane;
let admin: Cluster;

useControlPlane((started) => ({ plane, admin } = started));

const launch = async (...args: string[]) => (await install(plane, PROGRAM, { args })).start();

const published = (namespace: string, ca = plane.ca) =>
  eventually(async () => {
    const found = await admin.client(ConfigMap).get({ namespace, name });
    expect(found?.data).toEqual({ 'ca.crt': ca });
    expect(found?.metadata.annotations?.[DESCRIPTION]).toMatch(/^Contains a CA bundle/);
    return found!;
  });

it("publishes its connection's CA in old and new namespaces", async () => {
  const publisher = await launch();
  await published('default');
  await published(await freshNamespace(plane));
  expect(await publisher.stop()).toBe(0);
  expect(publisher.logs.filter(({ level }) => level === 'error')).toEqual([]);
});

it("repairs edits and deletion, and keeps others' annotations", async () => {
  await launch();
  const namespace = await freshNamespace(plane);
  const maps = admin.client(ConfigMap);
  await published(namespace);
  for (const patch of [
    { data: { 'ca.crt': 'forged' } },
    { data: { extra: 'x' } },
    { data: null },
    { metadata: { annotations: { [DESCRIPTION]: null, team: 'a' } } },
  ]) {
    await maps.patch({ namespace, name }, patch);
    await published(namespace);
  }
  const before = await published(namespace);
  expect(before.metadata.annotations?.team).toBe('a');
  await maps.delete({ namespace, name });
  expect((await published(namespace)).metadata.uid).not.toBe(before.metadata.uid);
});

it('watches one name, skips terminating namespaces, and writes once to each other', async () => {
  const [leaving, staying] = [await freshNamespace(plane), await freshNamespace(plane)];
  await admin.client(Namespace).delete({ name: leaving });
  const app = await install(plane, PROGRAM);
  const proxy = await startFaultProxy({ ...plane, token: app.token });
  onTestFinished(() => proxy.stop());
  await app.start({ kubeconfig: proxy.kubeconfig, args: ['--workers', '1'] });
  await published(staying, proxy.ca);
  await published(await freshNamespace(plane), proxy.ca);

  const paths = proxy.requests.map(({ path }) => path);
  expect(paths.filter((path) => path.includes(`/${leaving}/`))).toEqual([]);
  expect(paths.filter((path) => path.includes(`/${staying}/`))).toHaveLength(1);
  const reads = proxy.requests.filter(({ path }) => path === '/api/v1/configmaps');
  expect(reads).not.toEqual([]);
  for (const { query } of reads) expect(query.fieldSelector).toBe(`metadata.name=${name}`);
});

it('publishes --root-ca-file instead', async () => {
  const pem = `${rootCertificates[0]}\n`;
  const folder = await scratchFolder({ 'ca.pem': pem });
  await launch('--root-ca-file', join(folder, 'ca.pem'));
  await published('default', pem);
});

it.each([
  { title: 'no certificate', text: 'hello', code: 2, says: 'certificates in PEM' },
  { title: 'a key', text: `${rootCertificates[0]}\n-----BEGIN PRIVATE KEY-----\n`, code: 1, says: 'private key' },
])('refuses a file with $title', async ({ text, code, says }) => {
  const file = join(await scratchFolder({ 'ca.pem': text }), 'ca.pem');
  const result = await runBinary(PROGRAM, { args: ['--kubeconfig', plane.kubeconfig, '--root-ca-file', file] });
  expect(result).toMatchObject({ code, stderr: expect.stringContaining(says) });
});

it('asks for the flag when the kubeconfig names no CA', async () => {
  const text = (await readFile(plane.kubeconfig, 'utf8')).replace('certificate-authority', 'unused');
  const file = join(await scratchFolder({ config: text }), 'config');
  const result = await runBinary(PROGRAM, { args: ['--kubeconfig', file] });
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('Pass --root-ca-file') });
});
