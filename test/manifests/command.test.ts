import { copyFile, readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { manifestsCommand } from '../../packages/cli/src/manifests/command.js';
import { parseManifests } from '@keelson/manifest';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { bundled, repository, runBinary, scratchFolder } from '../support/index.js';

const SHOP = join(repository, 'test/manifests/fixtures/shop.ts');

async function manifests(...args) {
  let text = '';
  const command = manifestsCommand().configureOutput({ writeOut: (more) => (text += more), writeErr() {} });
  await command.parseAsync(args, { from: 'user' });
  return text;
}

/** The shop's bundle, whose entry calls `main`. */
const shop = async (...args) => manifests(await bundled('test/manifests/fixtures/shop-main.ts'), ...args);
const objectsIn = (text) => parseManifests(text, 'output').map(({ object }) => object);
const named = (objects, kind) => objects.filter((object) => object.kind === kind);
const podOf = (objects) => named(objects, 'Deployment')[0].spec.template.spec;

/** Where a verb on a resource is granted to the program. The roles for its users are bound to nobody. */
const places = (objects, verb, resource) =>
  objects
    .filter(({ metadata }) => objects.some(({ roleRef }) => roleRef?.name === metadata.name))
    .filter(({ rules }) => rules?.some(({ verbs, resources }) => verbs.includes(verb) && resources.includes(resource)))
    .map(({ metadata }) => metadata.namespace ?? 'everywhere');

it('gives the same for a default export and for a noisy entry file that calls main', async () => {
  const text = await manifests(SHOP, '--conditions=keelson-source');
  expect(await shop()).toBe(text);

  const objects = objectsIn(text);
  expect(podOf(objects).containers[0].image).toBe('shop:1.2.0_build');
  expect(places(objects, 'watch', 'carts')).toEqual(['everywhere']);
  expect(places(objects, 'get', 'secrets')).toEqual(['keelson-system', 'vault']);
  expect(places(objects, 'delete', 'pods')).toEqual([]);
});

it("keeps the digits of a CRD's default above 2^53", async () => {
  const out = await scratchFolder();
  await shop('--out', out);
  expect(await readFile(join(out, 'crds.yaml'), 'utf8')).toContain('default: 9007199254740993\n');
});

it('neither prints nor lists in the kustomization what outlives the program', async () => {
  const out = await scratchFolder();
  await shop('--out', out);
  const read = async (name) => objectsIn(await readFile(join(out, name), 'utf8'));
  const program = await read('program.yaml');
  expect(objectsIn(await shop())).toEqual(program);
  expect([...named(program, 'Namespace'), ...named(program, 'CustomResourceDefinition')]).toEqual([]);
  expect(parse(await readFile(join(out, 'kustomization.yaml'), 'utf8')).resources).toEqual(['program.yaml']);

  const [crd] = await read('crds.yaml');
  expect(crd.metadata.annotations).toEqual({
    'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
    'kustomize.toolkit.fluxcd.io/prune': 'disabled',
    'keelson.dev/installed-by': 'shop',
  });
  expect(crd.spec.conversion.webhook.clientConfig.service).toMatchObject({
    namespace: 'keelson-system',
    name: 'shop-startup',
  });

  await shop('--out', out, '--system-namespace=ops');
  expect((await read('namespace.yaml'))[0].metadata).not.toHaveProperty('labels');
});

it('sends conversion to ready pods that do nothing else', async () => {
  const objects = objectsIn(await shop('--', '--disable-ha', '--note', 'a'));
  const [replicas, converter] = named(objects, 'Deployment').map(({ spec }) => spec);
  const [admission, conversion] = named(objects, 'Service').map(({ spec }) => spec);
  expect(admission.selector).toEqual(replicas.template.metadata.labels);
  expect(conversion).toEqual({ selector: converter.template.metadata.labels, ports: admission.ports });
  expect(conversion.selector).toEqual({ 'app.kubernetes.io/name': 'shop-convert' });
  expect(converter.strategy.rollingUpdate.maxUnavailable).toBe(0);
  expect(converter.template.spec.containers[0].args).toEqual(['--conversion-only', '--disable-ha', '--note', 'a']);
});

it('confines rights to --namespace, and follows the flags of the program', async () => {
  const objects = objectsIn(
    await shop('--namespace=team', '--system-namespace=ops', '--', '--vault=safe', '--port=9000'),
  );
  expect(places(objects, 'watch', 'carts')).toEqual(['team']);
  expect(places(objects, 'watch', 'namespaces')).toEqual(['everywhere']);
  expect(places(objects, 'patch', 'events')).toEqual(expect.arrayContaining(['default', 'team']));
  expect(places(objects, 'get', 'secrets')).toEqual(['ops', 'safe']);
  expect(named(objects, 'ClusterRoleBinding').map(({ roleRef }) => roleRef.name)).toEqual(['ops:shop']);
  expect(podOf(objects).containers[0]).toMatchObject({
    args: ['--namespace=team', '--vault=safe', '--port=9000'],
    ports: [{ name: 'http', containerPort: 9000 }, { name: 'webhook' }],
  });
});

it('never runs two pods without leader election, and grants a disabled controller nothing', async () => {
  const flags = ['--disable-ha', '--disable-controllers=spaces', '--webhook-cert-dir=/tls'];
  const objects = objectsIn(await shop('--system-namespace=kube-system', '--', ...flags));
  expect(named(objects, 'Deployment')[0].spec).toMatchObject({ replicas: 1, strategy: { type: 'Recreate' } });
  expect([...named(objects, 'PodDisruptionBudget'), ...named(objects, 'Namespace')]).toEqual([]);
  expect(places(objects, 'watch', 'namespaces')).toEqual([]);
  expect(podOf(objects).volumes).toEqual([{ name: 'tls', secret: { secretName: 'shop-tls' } }]);
});

it('keeps arguments as text, in YAML and in the pod', async () => {
  const words = ['on', 'n', '0o17', '1e3', '010', '1:30', 'null', '', 'a: b #c', 'é\n"x"'];
  const objects = objectsIn(await shop('--', '--note', ...words, '$(HOME) $$'));
  expect(podOf(objects).containers[0].args).toEqual(['--note', ...words, '$$(HOME) $$$$']);
});

it("writes a folder, checks it, and leaves others' files alone", async () => {
  const out = await scratchFolder({ 'mine.yaml': 'mine' });
  await shop('--out', out);
  const read = (name) => readFile(join(out, name), 'utf8');
  expect(await read('kustomization.yaml')).not.toContain('optional');
  const grant = objectsIn(await read('optional-evict.yaml'));
  expect(grant.map(({ kind }) => kind)).toEqual(['ClusterRole', 'ClusterRoleBinding']);
  expect(places(grant, 'delete', 'pods')).toEqual(['everywhere']);

  await writeFile(join(out, 'crds.yaml'), `\uFEFF${(await read('crds.yaml')).replaceAll('\n', '\r\n')}`);
  expect(await shop('--out', out, '--check')).toContain('is up to date');
  await expect(shop('--out', out, '--check', '--image=other')).rejects.toThrow(/outdated: .*program.yaml/);
  expect(await read('program.yaml')).not.toContain('image: other');

  await shop('--out', out, '--system-namespace=default');
  expect(await readdir(out)).toEqual([
    'crds.yaml',
    'kustomization.yaml',
    'mine.yaml',
    'optional-evict.yaml',
    'program.yaml',
    'setup.sh',
  ]);
  await writeFile(join(out, 'kustomization.yaml'), 'resources: []');
  await expect(shop('--out', out)).rejects.toThrow('was not written by keelson manifests');
});

it.each([
  { args: ['--check'], says: 'Name it with --out' },
  { args: ['--namespace='], says: '--namespace is empty' },
  { args: ['--system-namespace=Ops'], says: 'lower-case letters' },
  { args: ['--', '--nonsense'], says: "unknown option '--nonsense'" },
  { args: ['--', '--conversion-only'], says: 'to the pods that need it' },
  { args: ['--', '--crds-only=carts.example.com'], says: 'to the Job that needs it' },
  { args: ['--', '--local'], says: '--local does not suit a pod' },
  { args: ['--', '--bind-address=127.0.0.1'], says: '--bind-address does not suit a pod' },
])('refuses $args', ({ args, says }) => expect(shop(...args)).rejects.toThrow(says));

it.each([
  { file: 'absent.ts', says: 'is not a file' },
  { file: 'empty.ts', says: 'has no program' },
  { file: 'throws.mjs', says: /Cannot load .*: no luck/ },
  { file: 'broken.ts', says: 'broken.ts:1:' },
])('says what is wrong with $file', async ({ file, says }) => {
  const files = {
    'empty.ts': 'export default 1',
    'throws.mjs': 'throw new Error("no luck")',
    'broken.ts': 'let = = 1',
  };
  await expect(manifests(join(await scratchFolder(files), file))).rejects.toThrow(says);
});

it('finds a bundled binary by name, and gives what config/ holds', async () => {
  const folder = await scratchFolder({ 'package.json': '{ "type": "module" }' });
  await copyFile(await bundled('keelson-bindings'), join(folder, 'keelson-bindings.js'));
  const args = ['keelson-bindings', '--check', '--out', join(repository, 'config/bindings')];
  const command = manifestsCommand({ binaries: folder }).configureOutput({ writeOut() {} });
  await expect(command.parseAsync(args, { from: 'user' })).resolves.toBe(command);
});

it('is a command of keelson, which fails without a stack', async () => {
  const { code, stderr } = await runBinary('keelson', { args: ['manifests', 'keelson-nothing'] });
  expect([code, stderr]).toEqual([1, expect.stringMatching(/^error: "keelson-nothing" is not a file.*\n$/)]);
});
