import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { specifiersOf } from '../specifiers.js';
import { repository } from '../workspace.js';
import { readPage, type Snippet } from './page.js';

interface Placed extends Snippet {
  readonly page: string;
}

/** A snippet without imports is a module too, so it cannot lean on what another declares. */
const COMPILER_OPTIONS = { allowJs: true, checkJs: true, moduleDetection: 'force' };

/**
 * Compiles the snippets of each page in a copy of the folder `project`. A snippet lies in its `src/`, unless its first
 * line names a file, as `// test/site.test.ts` does. Then the page's other snippets can import it.
 */
export function snippetProblems(root: string, pages: readonly string[], project: string): string[] {
  // Inside the repository, so that its dependencies resolve.
  mkdirSync(join(repository, '.cache'), { recursive: true });
  const folder = mkdtempSync(join(repository, '.cache/docs-'));
  try {
    mkdirSync(join(folder, 'node_modules'));
    symlinkSync(repository, join(folder, 'node_modules/keelson'));
    const files = new Map<string, Placed>();
    for (const page of pages) {
      cpSync(project, join(folder, page), { recursive: true });
      for (const snippet of readPage(join(root, page)).snippets) {
        const named = /^\/\/ ((?:[\w-]+\/)*[\w.-]+\.[jt]s)\r?$/m.exec(snippet.code.split('\n', 1).join())?.[1];
        const free = named && !files.has(join(page, named));
        const file = join(
          page,
          free ? named : `${named ? dirname(named) : 'src'}/${snippet.line}.${snippet.extension}`,
        );
        files.set(file, { ...snippet, page });
        mkdirSync(dirname(join(folder, file)), { recursive: true });
        writeFileSync(join(folder, file), snippet.code);
      }
    }
    return [...[...files].flatMap(([file, snippet]) => privateImports(file, snippet)), ...compile(folder, files)];
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function privateImports(file: string, { page, line, code }: Placed): string[] {
  const isPrivate = (text: string): boolean =>
    text.startsWith('@keelson/') || (text.startsWith('.') && !join(dirname(file), text).startsWith(`${page}/`));
  try {
    return specifiersOf(file, code)
      .filter(({ text }) => isPrivate(text))
      .map(({ text, start }) => {
        const at = line + code.slice(0, start).split('\n').length;
        return `${page}:${at}: A user of keelson cannot import ${text}. Use one of its exports.`;
      });
  } catch (error) {
    return [`${page}:${line}: ${String(error)}`];
  }
}

function compile(folder: string, files: ReadonlyMap<string, Placed>): string[] {
  if (files.size === 0) return [];
  const config = { extends: '../../tsconfig.json', compilerOptions: COMPILER_OPTIONS, include: [] };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ ...config, files: [...files.keys()] }));
  const tsc = join(repository, 'node_modules/.bin/tsc');
  const { status, stdout, stderr, error } = spawnSync(tsc, ['--pretty', 'false'], { cwd: folder, encoding: 'utf8' });
  if (error) throw error;
  if (status === 0) return [];
  // Indented lines continue a message.
  return `${stdout}${stderr}`
    .trim()
    .split(/\n(?! )/)
    .map((message) =>
      message.replace(/^(.+?)\((\d+),\d+\)/, (place, file: string, line: string) => {
        const snippet = files.get(file);
        return snippet ? `${snippet.page}:${snippet.line + Number(line)}` : place;
      }),
    );
}
