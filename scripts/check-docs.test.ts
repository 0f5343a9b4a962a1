import { join } from 'node:path';
import { expect, it } from 'vitest';
import { scratchFolder } from '../test/support/scratch.js';
import { linkProblems } from './check-docs/links.js';
import { snippetProblems } from './check-docs/snippets.js';

const fence = (language, ...lines) => ['```' + language, ...lines, '```', ''].join('\n');

it('reports each snippet that a user could not compile, by page and line', async () => {
  const pages = {
    'good.md':
      fence('ts', '// src/size.ts', "export { size } from './given.js';") +
      fence('ts', '// test/size.test.ts', "import { size } from '../src/size.js';", 'size.toFixed();') +
      fence('sh', 'not TypeScript'),
    'strict.md': '# Title\n\n' + fence('ts', 'const fine = 1;', 'const twice = (n) => n * 2;'),
    'export.md': fence('typescript', "import { program, nothing } from 'keelson';"),
    'private.md': fence('ts', '', "import '@keelson/kube';", "import '../../../../src/index.js';"),
    'plain.md': fence('js', "import { program } from 'keelson';", 'program(7, []);').replaceAll('\n', '\r\n'),
    'nested.md': '- Item\n\n' + fence('ts', 'fine;', "import { size } from './size.js';").replaceAll(/^/gm, '  '),
  };
  const root = await scratchFolder({ ...pages, 'project/src/given.ts': 'export const size = 1;' });

  expect(snippetProblems(root, Object.keys(pages), join(root, 'project')).toSorted()).toEqual([
    expect.stringMatching(/^export.md:2: .*no exported member 'nothing'/),
    expect.stringMatching(/^nested.md:4: .*Cannot find name 'fine'/),
    expect.stringMatching(/^nested.md:5: .*Cannot find module '.\/size.js'/),
    expect.stringMatching(/^plain.md:3: .*'number' is not assignable/),
    expect.stringMatching(/^private.md:3: .*cannot import @keelson\/kube/),
    expect.stringMatching(/^private.md:4: .*cannot import \.\./),
    expect.stringMatching(/^strict.md:5: .*implicitly has an 'any' type/),
  ]);
});

it('reports links to missing files and headings', async () => {
  const root = await scratchFolder({
    'README.md': [
      '# Top',
      '[a](docs/a%20b.md#the-gen-command-1) [b](#top) [c](https://example.com/x) [d](docs) `[e](code.md)`',
      '[f](docs/gone.md)',
      '[g](docs/a%20b.md#comment)',
      '![h](chart.svg)',
    ].join('\n'),
    'docs/a b.md': '## The `gen` command\n## The `gen` command\n[up](../README.md#top)\n' + fence('sh', '# comment'),
  });

  expect(linkProblems(root, ['README.md', 'docs/a b.md'])).toEqual([
    'README.md:3: docs/gone.md: there is no docs/gone.md.',
    'README.md:4: docs/a%20b.md#comment: docs/a b.md has no such heading.',
    'README.md:5: chart.svg: there is no chart.svg.',
  ]);
});
