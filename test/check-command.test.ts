import { execFile } from 'node:child_process';
import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { repository, runBinary, scratchFolder } from './support/index.js';

const SAMPLE =
  '\uFEFF# A sample.\r\napiVersion: v1\r\nkind: ConfigMap\r\nmetadata: { name: a }\r\ndata: { text: one }\r\n---\r\n';

const programWith = (reconcile) => `
  import { children, program, reconcilerFor } from 'keelson';
  import { ConfigMap, Secret } from 'keelson/kinds';
  export default program('copier', [reconcilerFor(ConfigMap)({
    inject: { secrets: children(Secret) },
    async reconcile({ metadata: { name }, data }, { secrets }) { ${reconcile} },
  })]);`;
const RIGHT = programWith('await secrets.apply({ metadata: { name }, stringData: data });');
const LEAVES_CHILDREN = programWith('await secrets.apply({ metadata: { name: data.text } });');

async function check(files, ...args) {
  const cwd = await scratchFolder(files);
  await mkdir(join(cwd, 'node_modules'));
  await symlink(repository, join(cwd, 'node_modules/keelson'));
  return {
    cwd,
    ...(await runBinary('keelson', {
      cwd,
      args: ['check', 'main.ts', '--conditions=keelson-source', '--seeds=30', ...args],
    })),
  };
}

it('passes a program that is right, and shows its progress', async () => {
  const { code, stdout, stderr } = await check({ 'main.ts': RIGHT, 'sample.yaml': SAMPLE });
  expect({ code, stdout }).toEqual({
    code: 0,
    stdout: expect.stringMatching(/^copier passed: 30 seeds, in \d+ histories/),
  });
  expect(stderr).toContain('30 of 30 seeds');
});

it('shrinks a history that ends otherwise than a fresh creation, and takes a declared difference', async () => {
  const files = { 'main.ts': LEAVES_CHILDREN, 'sample.yaml': SAMPLE };
  const config = `export default { faults: ['crash'] };`;
  const { code, stdout } = await check({ ...files, 'keelson.check.ts': config });
  expect(code).toBe(1);
  expect(stdout).toContain('otherwise than a fresh creation');
  expect([...stdout.matchAll(/client\(ConfigMap\)\.(\w+)/g)].map(([, verb]) => verb)).toEqual(['create', 'patch']);

  const declared = `export default { faults: ['crash'], normalize: ({ kind }) => (kind === 'Secret' ? false : undefined) };`;
  expect(await check({ ...files, 'keelson.check.ts': declared })).toMatchObject({ code: 0 });
});

it('prints a scenario that fails in the same way', async () => {
  const main = programWith(`if (secrets.list().length > 0) return;
    await secrets.apply({ metadata: { name } });
    await secrets.apply({ metadata: { name: name + '-more' } });`);
  const { cwd, stdout } = await check({ 'main.ts': main, 'sample.yaml': SAMPLE });
  const [story, scenario] = stdout.split('\n\nTo play it in a test:\n\n');
  const imports = `import app from './main.js'; import { ConfigMap } from 'keelson/kinds'; import { simulate } from 'keelson/testing';`;
  await writeFile(
    join(cwd, 'replay.ts'),
    `${imports} const options = {}; try { ${scenario} } catch (error) { console.log(error.message); }`,
  );
  await runBinary('keelson', { cwd, args: ['build', 'replay.ts', '--conditions=keelson-source'] });

  const replayed = await promisify(execFile)(process.execPath, [join(cwd, 'dist/replay.mjs')]);
  expect(story).toContain('crash');
  expect(replayed.stdout).toContain(story);
});

it('draws objects from the schema where there is no sample', async () => {
  const main = `export { default } from ${JSON.stringify(join(repository, 'examples/site/function-form.ts'))};`;
  expect(await check({ 'main.ts': main }, '--seeds=12')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('passed: 12 seeds'),
  });
});

it.each([
  ['no program', { 'main.ts': 'export default 1;' }, 'has no program'],
  ['nothing to draw from', { 'main.ts': RIGHT }, 'Give it samples'],
  [
    'a sample of an unknown kind',
    { 'main.ts': RIGHT, 'sample.yaml': SAMPLE.replace('ConfigMap', 'Other') },
    'knows no Other',
  ],
  [
    'a sample that is refused',
    { 'main.ts': RIGHT, 'sample.yaml': SAMPLE.replace('name: a', 'name: A') },
    'A sample is refused',
  ],
  [
    'a real timer',
    { 'main.ts': programWith('await new Promise((resolve) => setTimeout(resolve, 1));'), 'sample.yaml': SAMPLE },
    'real timer',
  ],
])('exits with 2 for %s', async (_, files, message) => {
  const { code, stdout, stderr } = await check(files);
  expect({ code, output: stdout + stderr }).toEqual({ code: 2, output: expect.stringContaining(message) });
});
