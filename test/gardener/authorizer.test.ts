import { execFile } from 'node:child_process';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gardenerKinds } from '../../packages/gardener/src/kinds/index.js';
import { CORE, gardenerKind } from '../../packages/gardener/src/kinds/stand-in.js';
import { eventually, startControlPlane, startFaultProxy } from '@keelson/testing';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { findPrograms } from '../../packages/testing/src/programs/find.js';
import { authorizerFiles, post } from '../support/authorizer.js';
import { playGarden } from './fixtures/play.js';
import { freePort, install, listOf, repository, startController } from '../support/index.js';

const PROGRAM = 'keelson-seed-authorizer';
const SERVICE = `${PROGRAM}.keelson-system.svc`;
const SEEDS = 'gardener.cloud:system:seeds';
const PAGE = '/debug/resource-dependency-graph';
const METRIC = 'gardener_admission_controller_seed_authorizer_graph';

let minor, folder, files, plane, installed, authorizer, webhookPort;

/** Copies a shipped file, changing only what an operator has to. */
async function place(name, changes, as = name) {
  let text = await readFile(join(repository, 'config/seed-authorizer/api-server', name), 'utf8');
  for (const [from, to] of Object.entries(changes)) text = text.replace(from, to);
  await writeFile(join(folder, as), text);
}

const apply = (...objects) => plane.kubectl(['apply', '-f', '-'], { input: listOf(objects) });
const core = (kind, metadata, rest) => ({ apiVersion: 'core.gardener.cloud/v1beta1', kind, metadata, ...rest });
const named = (name) => ({ namespace: 'default', name });
const secret = (name) => ({ apiVersion: 'v1', kind: 'Secret', metadata: named(name) });
const shoot = (name, seedName) => core('Shoot', named(name), { spec: { seedName, secretBindingName: name } });
const withSecret = (name, seed) => [
  secret(name),
  core('SecretBinding', named(name), { secretRef: named(name) }),
  shoot(name, seed),
];
const as = (seed, group = SEEDS) => [`--as=gardener.cloud:system:seed:${seed}`, `--as-group=${group}`];
const read = (seed, name, group) =>
  plane.kubectl(['get', '--raw', `/api/v1/namespaces/default/secrets/${name}`, ...as(seed, group)]);
const fileFlags = () => [`--webhook-cert-dir=${folder}`, `--webhook-client-ca=${files.clientCa}`];
const scrape = async () => await (await fetch(`${authorizer.url}/metrics`)).text();
const createSecret = (name) => plane.kubectl(['create', 'secret', 'generic', name, '--namespace=default', ...as('eu')]);

beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), 'keelson-authorizer-'));
  files = await authorizerFiles(folder, [SERVICE]);
  webhookPort = await freePort();
  const { stdout } = await promisify(execFile)((await findPrograms({}))['kube-apiserver'], ['--version']);
  minor = Number(/v1\.(\d+)/.exec(stdout)[1]);
  await place('webhook.kubeconfig', { [`//${SERVICE}`]: `//127.0.0.1:${webhookPort}` });
  await place('authorization.yaml', {
    '/etc/kubernetes/seed-authorizer': folder,
    'k8s.io/v1': `k8s.io/v1${minor < 30 ? 'alpha1' : minor < 32 ? 'beta1' : ''}`,
  });
  const gate = minor < 30 ? ['--feature-gates=StructuredAuthorizationConfiguration=true'] : [];
  plane = await startControlPlane({ apiServerFlags: [`--authorization-config=${folder}/authorization.yaml`, ...gate] });

  const ShootState = gardenerKind(CORE, 'ShootState', 'namespaced');
  await apply(...[...gardenerKinds, ShootState].map(({ standIn }) => standIn));
  await plane.kubectl(['wait', '--for=condition=Established', 'crd', '--all']);
  await apply(
    core('Seed', { name: 'eu' }),
    core('Seed', { name: 'us' }),
    ...withSecret('ours', 'eu'),
    ...withSecret('theirs', 'us'),
  );
  installed = await install(plane, PROGRAM, { args: fileFlags() });
  authorizer = await installed.start({ webhookPort });
});

afterAll(async () => {
  try {
    await installed?.uninstall();
  } finally {
    await plane?.stop();
    await rm(folder, { recursive: true, force: true });
  }
});

it.concurrent("lets a gardenlet read its own Shoot's Secret, and not another Seed's", async () => {
  expect(await read('eu', 'ours')).toContain('"name":"ours"');
  expect(await read('us', 'theirs')).toContain('"name":"theirs"');
  await expect(read('eu', 'theirs')).rejects.toThrow(/Forbidden.*relationship/s);
});

it.concurrent('moves access with the Shoot, and the API server remembers neither answer', async () => {
  await apply(...withSecret('moving', 'eu'));
  await eventually(() => read('eu', 'moving'));
  await expect(read('us', 'moving')).rejects.toThrow('Forbidden');

  await apply(shoot('moving', 'us'), ...withSecret('marker', 'us'));
  await eventually(() => read('us', 'marker'));

  await expect(read('eu', 'moving')).rejects.toThrow('Forbidden');
  expect(await read('us', 'moving')).toContain('"name":"moving"');
});

it.concurrent('grants no blanket create, and no delete of a Secret that it does not know', async () => {
  await apply(secret('unrelated'));
  await expect(createSecret('made')).rejects.toThrow(/forbidden/i);
  await expect(plane.kubectl(['delete', 'secret', 'unrelated', '--namespace=default', ...as('eu')])).rejects.toThrow(
    'Forbidden',
  );
});

it.concurrent("tells a gardenlet that its Seed's bucket, or the source of its BackupEntry, is already gone", async () => {
  await apply(core('BackupEntry', named('entry'), { spec: { seedName: 'eu' } }));
  const uid = await plane.kubectl(['get', 'seed', 'eu', '--output=jsonpath={.metadata.uid}']);

  for (const path of [`backupbuckets/${uid}`, 'namespaces/default/backupentries/source-entry']) {
    const remove = (seed) =>
      plane.kubectl(['delete', '--raw', `/apis/core.gardener.cloud/v1beta1/${path}`, ...as(seed)]);
    await eventually(() => expect(remove('eu')).rejects.toThrow('NotFound'));
    await expect(remove('us')).rejects.toThrow('Forbidden');
  }
});

it.concurrent('lets a gardenlet list a related object only by its name', async () => {
  const path = '/apis/core.gardener.cloud/v1beta1/namespaces/default/secretbindings';
  const list = (query) => plane.kubectl(['get', '--raw', path + query, ...as('eu')]);

  expect(JSON.parse(await list('?fieldSelector=metadata.name=ours')).items).toMatchObject([
    { metadata: named('ours') },
  ]);
  await expect(list('?fieldSelector=metadata.name=theirs')).rejects.toThrow('no relationship');
  await expect(list('?fieldSelector=metadata.name!=ours')).rejects.toThrow('only by name');
  await expect(list('')).rejects.toThrow('only by name');
});

function ask(port, tls) {
  const resourceAttributes = { verb: 'get', resource: 'secrets', ...named('ours') };
  const spec = { user: 'gardener.cloud:system:seed:eu', groups: [SEEDS], resourceAttributes };
  const review = { apiVersion: 'authorization.k8s.io/v1', kind: 'SubjectAccessReview', spec };
  return post(`https://127.0.0.1:${port}/webhooks/auth/seed`, review, { ca: files.ca, servername: SERVICE, ...tls });
}

it.concurrent('tells a caller without a client certificate nothing', async () => {
  expect(await ask(webhookPort, {})).toMatchObject({ status: 401, body: expect.not.stringContaining('allowed') });
  expect(JSON.parse((await ask(webhookPort, files.client)).body).status).toEqual({ allowed: true });
});

it.concurrent('gives no opinion and no page while it cannot fill its caches', async () => {
  const proxy = await startFaultProxy({ ...plane, token: installed.token });
  proxy.always({ path: '/projects' }, { delay: new Promise(() => {}) });
  const args = ['--bind-address=127.0.0.1', '--enable-debug-handlers', ...fileFlags()];
  const blind = await startController(PROGRAM, { kubeconfig: proxy.kubeconfig, args, wait: false, keep: true });
  try {
    const { body } = await blind.until(() => ask(blind.webhookPort, files.client));

    expect(JSON.parse(body).status).toEqual({ allowed: false, reason: expect.stringContaining('caches') });
    expect((await fetch(blind.url + PAGE)).status).toBe(503);
  } finally {
    await blind.stop();
    await proxy.stop();
  }
});

it.concurrent("has Gardener's histograms, and no debug page by default", async () => {
  await read('eu', 'ours');
  const text = await scrape();

  expect(text).toContain(
    `${METRIC}_update_duration_seconds_bucket{le="0.0001",kind="Shoot",operation="CreateOrUpdate"}`,
  );
  expect(text).toContain(`${METRIC}_path_check_duration_seconds_bucket{le="0.2048",fromKind="Secret",toKind="Seed"}`);
  expect((await fetch(authorizer.url + PAGE)).status).toBe(404);
});

it('is asked only about gardenlets and extensions', async () => {
  const asked = async () =>
    Number(/webhook_requests_total\{(?=.*auth\/seed)(?=.*"200").*\} (\d+)/.exec(await scrape())[1]);
  const before = await asked();

  await expect(read('eu', 'ours', 'others')).rejects.toThrow('Forbidden');
  await read('eu', 'ours');

  expect(await asked()).toBe(before + 1);
});

it("can be tried with --local and no files, and with its flags on serves a gardenlet's start, a Shoot's life and a move", async () => {
  await Promise.all([authorizer.stop(), plane.stopApiServer()]);
  await place('local.kubeconfig', { ':8443': `:${webhookPort}` }, 'webhook.kubeconfig');
  await plane.startApiServer();
  const args = ['--local', '--seed-restriction-deployed', '--enable-debug-handlers'];
  const local = await startController(PROGRAM, { kubeconfig: plane.kubeconfig, webhookPort, args });

  expect(await createSecret('made')).toContain('created');
  const page = await fetch(`${local.url}${PAGE}?kind=Shoot&name=ours`);
  expect(page.headers.get('content-type')).toBe('text/html; charset=utf-8');
  expect(page.headers.get('content-security-policy')).toContain("default-src 'none'");
  expect(await page.text()).toMatch(/Showing 1 of.*Shoot:default\/ours.*Seed:eu/s);

  await playGarden(plane, { hasSelectors: minor >= 32 });
});
