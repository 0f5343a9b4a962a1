// Turns the debug page's browser code into strings, which every bundle of a program can carry.
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { generateFile, readText } from './generated-file.js';
import { repository } from './workspace.js';

const SOURCE = join(repository, 'packages/diagnostics/src/page/browser');
const TARGET = 'packages/diagnostics/src/page/generated/files.ts';

function bundled(entry: string): string {
  const { outputFiles } = buildSync({
    entryPoints: [join(SOURCE, entry)],
    bundle: true,
    minify: true,
    format: 'esm',
    lineLimit: 110,
    write: false,
  });
  return outputFiles.map(({ text }) => text).join('');
}

function moduleText(): string {
  const licence = `/* Contains Preact.\n\n${readText(join(repository, 'node_modules/preact/LICENSE'))}*/\n`;
  const files = [
    ['', 'text/html', readText(join(SOURCE, 'index.html'))],
    ['app.js', 'text/javascript', bundled('main.tsx') + licence],
    ['app.css', 'text/css', bundled('styles/index.css')],
    ['icon.svg', 'image/svg+xml', readText(join(SOURCE, 'icon.svg'))],
  ] as const;
  const entries = files.map(
    ([name, type, body]) => `  ['${name}', { type: '${type}', body: ${JSON.stringify(body)} }],\n`,
  );
  return (
    '// Written from ../browser by `npm run generate`. Do not edit.\n' +
    `export const FILES: ReadonlyMap<string, { type: string; body: string }> = new Map([\n${entries.join('')}]);\n`
  );
}

export const generateDebugPage = (check: boolean): string[] => generateFile(TARGET, moduleText(), check);
