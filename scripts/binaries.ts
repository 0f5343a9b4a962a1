import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { bundle } from '../packages/cli/src/build/bundle.js';
import { readManifest, repository, sourcesIn } from './workspace.js';

export const binaryNames = (root: string): string[] =>
  sourcesIn(join(root, 'cmd')).map((file) => file.replace(/\.ts$/, ''));

/** The examples that are programs. */
export function exampleNames(root: string): string[] {
  const folder = join(root, 'examples');
  return existsSync(folder) ? readdirSync(folder).filter((name) => existsSync(join(folder, name, 'main.ts'))) : [];
}

/** Bundles a program from the sources, and returns `out`. */
export async function buildProgram(entry: string, out: string, external: string[] = []): Promise<string> {
  for (const warning of await bundle({ entry, out, external, conditions: ['keelson-source'] })) console.warn(warning);
  return out;
}

/**
 * Bundles cmd/NAME.ts, and returns the binary's path. A controller must run alone in an image. The `keelson` command
 * always runs inside its package, so it leaves out the dependencies that npm installs with that.
 */
export function buildBinary(name: string): Promise<string> {
  const external = name === 'keelson' ? Object.keys(readManifest(repository).dependencies ?? {}) : [];
  return buildProgram(join(repository, 'cmd', `${name}.ts`), join(repository, 'dist/bin', `${name}.js`), external);
}

/** Bundles examples/NAME/main.ts, and returns the bundle's path. */
export const buildExample = (name: string): Promise<string> =>
  buildProgram(join(repository, 'examples', name, 'main.ts'), join(repository, 'examples', name, 'dist/main.js'));
