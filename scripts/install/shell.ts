import { execFileSync, type ChildProcess } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { repository } from '../workspace.js';

/** A user's environment: nothing that `npm run` adds may lend them the checkout's tools or settings. */
export const env: NodeJS.ProcessEnv = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(?!config_)|^npm_config_(local|loglevel)/.test(name)),
  ),
  PATH: process.env['PATH']?.replace(/[^:]*node_modules\/\.bin:/g, ''),
  NO_COLOR: '1',
};

export function run(cwd: string, program: string, ...args: string[]): string {
  try {
    return execFileSync(program, args, { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trim();
  } catch (error) {
    const { stdout, stderr } = error as { stdout?: string; stderr?: string };
    throw new Error(`In ${cwd}, ${program} ${args.join(' ')} failed:\n${stdout}${stderr}`);
  }
}

export const npmInstall = (cwd: string, ...args: string[]): string =>
  run(cwd, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', ...args);

/** Strict, and without skipLibCheck, so that our declarations and all that they import are checked too. */
export const typecheck = (cwd: string, file: string): string =>
  run(
    cwd,
    join(repository, 'node_modules/.bin/tsc'),
    '--noEmit',
    '--strict',
    '--module',
    'nodenext',
    '--types',
    'node',
    file,
  );

export function write(folder: string, files: Readonly<Record<string, string>>): string {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  return folder;
}

/** Returns a function that gives all that a process has printed so far. */
export function record(child: ChildProcess): () => string {
  let printed = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream?.setEncoding('utf8').on('data', (text: string) => (printed += text));
  }
  return () => printed;
}

export const proved = (claim: string): void => console.log(`ok: ${claim}`);
