import { join, relative, resolve } from 'node:path';
import { build } from 'esbuild';
import type { Plugin } from 'vitest/config';

const repository = resolve(import.meta.dirname, '../..');
/** Vitest leaves what is under node_modules to Node. */
const cache = join(repository, 'node_modules/.cache/simulations');

/**
 * Runs each simulation from a bundle. Vitest's own transform turns every use of an import into a call of a getter, which
 * code that only computes pays dearly for. Watch mode keeps that transform, since it has to see the imports.
 */
export function bundledSimulations(conditions: string[]): Plugin {
  let watching = false;
  return {
    name: 'bundled-simulations',
    enforce: 'pre',
    configureVitest: ({ vitest }) => void (watching = vitest.config.watch),
    async load(file) {
      if (watching || !file.endsWith('.simulation.test.ts')) return undefined;
      const outfile = join(cache, `${relative(repository, file)}.mjs`);
      await build({
        entryPoints: [file],
        outfile,
        bundle: true,
        platform: 'node',
        format: 'esm',
        target: `node${process.versions.node}`,
        sourcemap: 'linked',
        conditions,
        external: ['vitest', 'esbuild'],
        banner: { js: `const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);` },
      });
      return `import ${JSON.stringify(outfile)};`;
    },
  };
}
