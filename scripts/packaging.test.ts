import { expect, it } from 'vitest';
import { scratchFolder } from '../test/support/scratch.js';
import { packagingProblems } from './packaging.js';

const needing = (dependencies: object) => JSON.stringify({ name: 'some', dependencies });
const SOUND = {
  'package.json': needing({ yaml: '^2' }),
  'package-lock.json': '{ "resolved": "packages/kube" }',
  'packages/kube/package.json': needing({ yaml: '^2' }),
  'packages/tracker/package.json': needing({ '@keelson/kube': '*' }),
};

it.each([
  ['nothing in a sound workspace', {}, []],
  ['a missing dependency', { 'package.json': needing({}) }, ['set "yaml": "^2"']],
  [
    'a dependency that ships only inside a binary',
    { 'packages/kube/package.json': needing({ yaml: '^2', '@platformatic/kafka': '^2' }) },
    [],
  ],
  ['a spare dependency', { 'packages/kube/package.json': needing({}) }, ['remove "yaml"']],
  ['two ranges', { 'packages/tracker/package.json': needing({ yaml: '^1' }) }, ['Use one range']],
  ['an unlisted binary', { 'cmd/tool.ts': '' }, ['set "tool": "dist/bin/tool.js"']],
  ['a registry', { 'package-lock.json': '{ "resolved": "https://mirror.example/a.tgz" }' }, ['names a registry']],
])('reports %s', async (_, files, wanted) => {
  const problems = packagingProblems(await scratchFolder({ ...SOUND, ...files }));
  expect(problems).toEqual(wanted.map((text) => expect.stringContaining(text)));
});
