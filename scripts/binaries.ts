import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Plugin } from 'esbuild';
import { bundle } from '../packages/cli/src/build/bundle.js';
import { repository, sourcesIn } from './workspace.js';

export const binaryNames = (root: string): string[] =>
  sourcesIn(join(root, 'cmd')).map((file) => file.replace(/\.ts$/, ''));

/** The examples that are programs. */
export function exampleNames(root: string): string[] {
  const folder = join(root, 'examples');
  return existsSync(folder) ? readdirSync(folder).filter((name) => existsSync(join(folder, name, 'main.ts'))) : [];
}

/** Bundles a program from the sources, and returns `out`. */
export async function buildProgram(entry: string, out: string, plugins: Plugin[] = []): Promise<string> {
  for (const warning of await bundle({ entry, out, plugins, conditions: ['keelson-source'] })) console.warn(warning);
  return out;
}

const cliFromPackage: Plugin = {
  name: 'cli-from-package',
  setup: (build) =>
    build.onResolve({ filter: /^@keelson\/cli$/ }, () => ({ path: '../packages/cli/index.js', external: true })),
};

/**
 * Bundles cmd/NAME.ts, and returns the binary's path. A controller must run alone in an image. The `keelson` command
 * always runs inside its package, so it imports the library from there.
 */
export function buildBinary(name: string): Promise<string> {
  const plugins = name === 'keelson' ? [cliFromPackage] : [];
  return buildProgram(join(repository, 'cmd', `${name}.ts`), join(repository, 'dist/bin', `${name}.js`), plugins);
}

/** Bundles examples/NAME/main.ts, and returns the bundle's path. */
export const buildExample = (name: string): Promise<string> =>
  buildProgram(join(repository, 'examples', name, 'main.ts'), join(repository, 'examples', name, 'dist/main.js'));
