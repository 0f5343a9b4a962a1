import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { scratchFolder } from '../../../../test/support/scratch.js';
import { docsCommand } from './command.js';
import { referenceOf } from './reference.js';

const crd = (properties) => ({
  metadata: { name: 'shops.example.com' },
  spec: {
    group: 'example.com',
    scope: 'Cluster',
    names: { kind: 'Shop', plural: 'shops' },
    versions: [
      {
        name: 'v1',
        served: true,
        schema: { openAPIV3Schema: { properties: { spec: { type: 'object', required: ['a'], properties } } } },
      },
      { name: 'v0', served: false },
    ],
  },
});
const rowsOf = (properties) =>
  referenceOf('shop', [crd(properties)])
    .split('\n')
    .filter((line) => /^\| `+ ?spec\./.test(line));

it('gives each field its type, default and limits', () => {
  const item = { type: 'object', properties: { port: { 'x-kubernetes-int-or-string': true } } };
  expect(
    rowsOf({
      a: { type: 'string', enum: ['x'], description: 'Mode' },
      b: { type: 'integer', default: 1, minimum: 0 },
      c: { type: 'array', items: item },
    }),
  ).toEqual([
    '| `spec.a` | string | yes | Mode. One of `"x"`. |',
    '| `spec.b` | integer |  | Default: `1`. Limits: minimum `0`. |',
    '| `spec.c` | list of object |  |  |',
    '| `spec.c[].port` | integer or string |  |  |',
  ]);
});

it('keeps text as text', () => {
  expect(rowsOf({ 'a|`': { type: 'string', description: '<b>x</b> | [y](z)\n# `c|d`', pattern: 'a|b' } })).toEqual([
    '| `` spec.a\\|` `` | string |  | \\<b\\>x\\</b\\> \\| \\[y\\](z) \\# `c\\|d`. Limits: pattern `a\\|b`. |',
  ]);
});

it("writes a program's page, checks it, and overwrites no other file", async () => {
  const folder = await scratchFolder();
  const [page, other] = ['kinds.md', 'README.md'].map((name) => join(folder, name));
  const docs = (...args) =>
    docsCommand().parseAsync(['examples/valkey/main.ts', '--conditions=keelson-source', ...args], { from: 'user' });
  await expect(docs('--check', `--out=${page}`)).rejects.toThrow('out of date');
  await docs(`--out=${page}`);
  const text = readFileSync(page, 'utf8');
  expect(text).toContain('| `spec.backup.schedule` | string | yes |');
  expect(text).not.toContain('nodeAffinity');
  writeFileSync(page, `\ufeff${text.replaceAll('\n', '\r\n')}`);
  await docs('--check', `--out=${page}`);
  writeFileSync(other, 'Mine');
  await expect(docs(`--out=${other}`)).rejects.toThrow('was not written by this command');
});
