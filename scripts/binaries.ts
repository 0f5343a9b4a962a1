import { join } from 'node:path';
import { bundle } from '../packages/codegen/src/bundle.js';
import { repository, sourcesIn } from './workspace.js';

export const binaryNames = (root: string): string[] =>
  sourcesIn(join(root, 'cmd')).map((file) => file.replace(/\.ts$/, ''));

/** Bundles cmd/NAME.ts from the sources, and returns the binary's path. */
export async function buildBinary(name: string): Promise<string> {
  const out = join(repository, 'dist/bin', `${name}.js`);
  const warnings = await bundle({ entry: join(repository, 'cmd', `${name}.ts`), out, conditions: ['keelson-source'] });
  for (const warning of warnings) console.warn(warning);
  return out;
}
