import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { extract } from 'tar';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { scratchFolder } from '../../../../test/support/scratch.js';
import { initCommand } from './command.js';

const MANIFEST = { name: 'keelson', version: '1.2.3', files: ['dist'] };

/** A folder where npm has installed a Keelson, and noted this about it. */
async function installed(note?: object, files: object = { 'node_modules/keelson/dist/index.js': 'the library' }) {
  const lock = { packages: { 'node_modules/keelson': { version: '1.2.3', integrity: 'sha512-x', ...note } } };
  const root = await scratchFolder({
    'node_modules/keelson/package.json': JSON.stringify({ ...MANIFEST, scripts: { prepare: 'build' } }),
    'node_modules/keelson/src/index.ts': '',
    ...(note && { 'node_modules/.package-lock.json': JSON.stringify(lock) }),
    ...files,
  });
  async function init(name: string, ...flags: string[]) {
    let printed = '';
    await initCommand({ home: () => join(root, 'node_modules/keelson'), devDependencies: {} })
      .configureOutput({ writeOut: (text) => void (printed += text) })
      .parseAsync([name && join(root, name), ...flags], { from: 'user' });
    return { printed, manifest: JSON.parse(await readFile(join(root, name, 'package.json'), 'utf8')) };
  }
  return { root, init };
}

it.each([
  ['a registry', { resolved: 'https://registry.example/npm/keelson/-/keelson-1.2.3.tgz' }],
  ['a registry whose address npm left out', {}],
])('pins the version of a Keelson from %s', async (_, note) => {
  const { root, init } = await installed(note);
  expect((await init('shop')).manifest.dependencies).toEqual({ keelson: '1.2.3' });
  expect(existsSync(join(root, 'shop/vendor'))).toBe(false);
  expect(await readFile(join(root, 'shop/Dockerfile'), 'utf8')).not.toContain('vendor');
});

it.each([
  ['a tarball', { resolved: 'file:../keelson-1.2.3.tgz' }],
  ['a download', { resolved: 'https://files.example/keelson-1.2.3.tgz' }],
  ['git', { resolved: 'git+file:///keelson#abc' }],
  ['somewhere other than what npm noted', { version: '1.0.0' }],
  ['a checkout', undefined],
])('copies a Keelson from %s, with nothing left to build', async (_, note) => {
  const { root, init } = await installed(note);
  expect((await init('shop')).manifest.dependencies).toEqual({ keelson: 'file:vendor/keelson-1.2.3.tgz' });
  await extract({ file: join(root, 'shop/vendor/keelson-1.2.3.tgz'), cwd: root });
  expect(await readdir(join(root, 'package'))).toEqual(['dist', 'package.json']);
  expect(await readFile(join(root, 'package/dist/index.js'), 'utf8')).toBe('the library');
  expect(JSON.parse(await readFile(join(root, 'package/package.json'), 'utf8'))).toEqual(MANIFEST);
});

it('refuses a checkout that is not built', async () => {
  const { root, init } = await installed(undefined, {});
  await expect(init('shop')).rejects.toThrow('npm run build');
  expect(existsSync(join(root, 'shop'))).toBe(false);
});

it.each([
  ['a/b/Shop/', 'shop'],
  ["Zoë's $(first) one", 'zoes-first-one'],
  ['.my_shop.v2', 'my-shop-v2'],
  ['2048', 'controller-2048'],
  ['控制器', 'controller'],
  ['keelson', 'keelson-controller'],
  [`${'a'.repeat(39)} long`, 'a'.repeat(39)],
])('names the project in %s %s', async (folder, name) => {
  const { init } = await installed({});
  expect((await init(folder)).manifest.name).toBe(name);
});

it('quotes the folder in the next steps', async () => {
  const { root, init } = await installed({});
  expect((await init('my shop')).printed).toContain(`cd '${root}/my shop'\n`);
});

it.each([
  [[''], 'is empty'],
  [['c#/shop'], 'has a "#"'],
  [['shop', '--group', 'shop'], 'Give a domain'],
  [['shop', '--group', 'a.com\nb: c'], 'Give a domain'],
  [['shop', '--group', 'shop.k8s.io'], 'reserved'],
])('refuses %j', async ([folder, ...flags], message) => {
  const { root, init } = await installed({});
  await expect(init(folder, ...flags)).rejects.toThrow(message);
  expect(await readdir(root)).toEqual(['node_modules']);
});

it.each([
  ['README.md', 'already has README.md'],
  ['test', 'Cannot write'],
])('leaves a folder as it was when its file %s is in the way', async (file, message) => {
  const { root, init } = await installed({});
  await mkdir(join(root, 'shop'));
  await writeFile(join(root, 'shop', file), 'mine');
  await expect(init('shop')).rejects.toThrow(message);
  expect(await readdir(join(root, 'shop'))).toEqual([file]);
  expect(await readFile(join(root, 'shop', file), 'utf8')).toBe('mine');
});

it('does not write through a link, and writes beside other files', async () => {
  const { root, init } = await installed({}, { 'shop/LICENSE': 'mine', 'linked/LICENSE': '' });
  await symlink(join(root, 'elsewhere'), join(root, 'linked/Dockerfile'));
  await expect(init('linked')).rejects.toThrow('already has Dockerfile');
  await init('shop');
  expect(await readFile(join(root, 'shop/LICENSE'), 'utf8')).toBe('mine');
});

it("writes a CI workflow that runs the project's own scripts", async () => {
  const { root, init } = await installed({});
  await init('shop');
  const { on, jobs } = parse(await readFile(join(root, 'shop/.github/workflows/ci.yml'), 'utf8'));
  expect(Object.keys(on)).toEqual(['push', 'pull_request']);
  expect(jobs.test.steps.map(({ run }) => run)).toEqual(
    expect.arrayContaining(['npm ci', 'npm test', 'docker build .']),
  );
  expect(jobs.test.steps[2].with.key).toBe("keelson-${{ runner.os }}-${{ hashFiles('package-lock.json') }}");
});
