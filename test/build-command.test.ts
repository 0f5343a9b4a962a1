import { spawnSync } from 'node:child_process';
import { readdir, readFile, rm, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { repository, runBinary, scratchFolder } from './support/index.js';

const build = (cwd: string, ...args: string[]) => runBinary('keelson', { cwd, args: ['build', ...args] });
const node = (cwd: string, ...args: string[]) => spawnSync(process.execPath, args, { cwd, encoding: 'utf8' });

it('makes one executable file that runs without node_modules, and prints no warning', async () => {
  const cwd = await scratchFolder({
    'my main.ts': `
      import { connect } from '@keelson/kube';
      import '@kubernetes/client-node';
      import { Deployment } from 'keelson/kinds';
      try {
        connect({ kubeconfig: 'absent' });
      } catch (error) {
        console.log(Deployment.kind, (error as Error).name);
      }`,
    'node_modules/.keep': '',
  });
  await symlink(repository, join(cwd, 'node_modules/keelson'));
  for (const scope of ['node_modules/@keelson', 'node_modules/@kubernetes']) {
    await symlink(join(repository, scope), join(cwd, scope));
  }
  expect(await build(cwd, 'my main.ts', '--conditions=keelson-source')).toMatchObject({ code: 0, stderr: '' });
  expect(await readdir(join(cwd, 'dist'))).toEqual(['my main.mjs', 'my main.mjs.map']);
  // Node would keep the whole source at two bytes for each character.
  expect(/\P{ASCII}/u.exec(await readFile(join(cwd, 'dist/my main.mjs'), 'utf8'))?.[0]).toBeUndefined();
  const { sources } = JSON.parse(await readFile(join(cwd, 'dist/my main.mjs.map'), 'utf8'));
  expect(sources).toContainEqual(expect.stringContaining('undici/lib/dispatcher/pool.js'));
  expect(sources).not.toContainEqual(expect.stringContaining('undici/index.js'));

  await rm(join(cwd, 'node_modules'), { recursive: true });
  const result = spawnSync(join(cwd, 'dist/my main.mjs'), { cwd, encoding: 'utf8' });
  expect(result).toMatchObject({ status: 0, stdout: 'Deployment KeelsonError\n', stderr: '' });
});

it('runs CommonJS, and shows its deprecations only on request', async () => {
  const cwd = await scratchFolder({
    'main.js': `import './old.cjs';`,
    'old.cjs': `require('util').deprecate(() => console.log('ran'), 'outdated')();`,
  });
  await build(cwd, 'main.js', '--out=app.mjs');
  expect(node(cwd, 'app.mjs')).toMatchObject({ stdout: 'ran\n', stderr: '' });
  expect(node(cwd, '--no-deprecation', 'app.mjs')).toMatchObject({ stdout: 'ran\n', stderr: '' });
  expect(node(cwd, '--trace-deprecation', 'app.mjs').stderr).toContain('outdated');
});

it.each([
  { title: 'a plain entry', first: '// Fails.' },
  { title: 'an entry with its own #! line', first: '#!/usr/bin/env node' },
  { title: 'an entry whose #! line names another runner', first: '#!/usr/bin/env -S npx tsx' },
  { title: 'an entry with a BOM', first: '\uFEFF' },
])('maps a stack back to the line of $title', async ({ first }) => {
  const cwd = await scratchFolder({ 'main.ts': `${first}\r\ntype A = 1;\r\nthrow new Error('here');\r\nfoo();` });
  await build(cwd, 'main.ts');
  expect(await readFile(join(cwd, 'dist/main.mjs'), 'utf8')).toMatch(/^#!\/usr\/bin\/env node\n/);
  expect(node(cwd, '--enable-source-maps', 'dist/main.mjs').stderr).toContain('main.ts:3:7');
});

it("gives CommonJS its globals, beside a module's own of the same names", async () => {
  const cwd = await scratchFolder({
    'main.js': `
      import './old.cjs';
      import { createRequire } from 'node:module';
      const [require, __dirname] = [createRequire(import.meta.url), 'mine'];
      console.log(require('node:path').sep, __dirname);`,
    'old.cjs': 'console.log(__dirname, __filename);',
  });
  await build(cwd, 'main.js', '--out=app.mjs');
  expect(node(cwd, 'app.mjs')).toMatchObject({ stdout: `${cwd} ${cwd}/app.mjs\n/ mine\n`, stderr: '' });
});

it('leaves out an external package', async () => {
  const cwd = await scratchFolder({ 'main.js': `import 'native';` });
  await build(cwd, 'main.js', '--external=native');
  expect(await readFile(join(cwd, 'dist/main.mjs'), 'utf8')).toMatch(/import ?"native"/);
});

const FILES = { 'broken.ts': '\nconst = 1;', 'fine.js': 'console.log(1);', 'needy.ts': `import 'absent';` };

it.each([
  { args: ['absent.ts'], message: '"absent.ts" is not a file' },
  { args: ['broken.ts'], message: 'broken.ts:2:7: Expected identifier' },
  { args: ['needy.ts'], message: 'Could not resolve "absent". Correct the path, or install' },
  { args: ['fine.js', '--out=./fine.js'], message: "one of the program's sources" },
  { args: ['fine.js', '--out=dist'], message: 'ends in .mjs' },
  { args: ['fine.js', '--out=fine.js/app.mjs'], message: 'Cannot write' },
])('fails in one line and writes nothing: $message', async ({ args, message }) => {
  const cwd = await scratchFolder(FILES);
  const { code, stderr } = await build(cwd, ...args);
  expect(code).toBe(1);
  expect(stderr).toMatch(new RegExp(`^error: .*${message}.*\n$`));
  expect(await readdir(cwd)).toEqual(Object.keys(FILES));
  expect(await readFile(join(cwd, 'fine.js'), 'utf8')).toBe(FILES['fine.js']);
});
