import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { KeelsonError, messageOf } from '@keelson/kube';
import type { BuildFailure, BuildOptions, Message, OnLoadResult, Plugin } from 'esbuild';
import { replaceFile } from '../replace-file.js';

export interface BundleOptions {
  readonly entry: string;
  /** Bundled in place of the entry, as if it lay beside that. */
  readonly source?: string | undefined;
  readonly plugins?: readonly Plugin[] | undefined;
  /** The file to write. Its source map goes beside it. */
  readonly out: string;
  /** Packages to leave out, which must then be installed where the bundle runs. */
  readonly external?: readonly string[] | undefined;
  /** More conditions for packages' `exports`. */
  readonly conditions?: readonly string[] | undefined;
}

// Bundled CommonJS needs `require`. And Node keeps quiet about deprecated calls under node_modules only, so bundling
// would show operators warnings that they can do nothing about; --trace-deprecation brings them back.
const PRELUDE = `import { createRequire as __keelsonCreateRequire } from 'node:module';
const require = __keelsonCreateRequire(import.meta.url);
if (!process.noDeprecation && !process.traceDeprecation && !process.throwDeprecation) process.noDeprecation = true;`;

/** Importing one of Node's modules loads all that it offers lazily: for `node:http`, a whole WebSocket client. */
const requireBuiltins: Plugin = {
  name: 'require-builtins',
  setup(build) {
    build.onResolve({ filter: /^node:/ }, ({ path, kind }) =>
      kind === 'import-statement' ? { path, namespace: 'builtin' } : undefined,
    );
    build.onLoad({ filter: /^node:/, namespace: 'builtin' }, ({ path }) => ({
      contents: `module.exports = require(${JSON.stringify(path)});`,
    }));
  },
};

/** rxjs offers Node only CommonJS, of which nothing can be left out. It ships the same code as ES modules. */
const rxjsAsModules: Plugin = {
  name: 'rxjs-as-modules',
  setup(build) {
    build.onResolve({ filter: /^rxjs($|\/)/ }, async ({ path, kind, resolveDir, pluginData }) => {
      if (pluginData === rxjsAsModules) return undefined;
      const found = await build.resolve(path, { kind, resolveDir, pluginData: rxjsAsModules });
      const modules = found.path.replace(/(?<=rxjs[\\/]dist[\\/])cjs(?=[\\/])/, 'esm');
      return modules !== found.path && existsSync(modules) ? { path: modules, sideEffects: false } : undefined;
    });
  },
};

/** The Kafka client reads WebAssembly from beside its own files. It ships the same code with that built in. */
const kafkaWasmInline: Plugin = {
  name: 'kafka-wasm-inline',
  setup(build) {
    build.onResolve({ filter: /^@platformatic\/wasm-utils$/ }, async ({ path, kind, resolveDir }) => {
      const found = await build.resolve(`${path}/bundled`, { kind, resolveDir });
      return found.path ? { path: found.path } : undefined;
    });
  },
};

/** Unless NODE_ENV says `production`, winston builds colour tables at each start for a trace of its own workings. */
const winstonWithoutTrace: Plugin = {
  name: 'winston-without-trace',
  setup(build) {
    build.onResolve({ filter: /^@dabh\/diagnostics$/ }, async ({ path, importer, kind, resolveDir }) => {
      if (!/node_modules[\\/]winston[\\/]/.test(importer)) return undefined;
      const found = await build.resolve(`${path}/node/production.js`, { kind, resolveDir });
      return found.path ? { path: found.path } : undefined;
    });
  },
};

/**
 * undici's index is CommonJS, of which nothing can be left out, and its fetch, WebSocket and caches make each start a
 * quarter slower. So our transport is bundled with only the exports that it uses, or with the index if they have moved.
 */
const undiciForTransport: Plugin = {
  name: 'undici-for-transport',
  setup(build) {
    build.onResolve({ filter: /^undici$/ }, async ({ path, importer, kind, resolveDir }) => {
      if (!/[\\/]kube[\\/]((src|dist)[\\/])?connection[\\/]/.test(importer)) return undefined;
      const files = ['dispatcher/pool', 'dispatcher/proxy-agent', 'interceptor/decompress'];
      const found = await Promise.all(
        files.map((file) => build.resolve(`${path}/lib/${file}.js`, { kind, resolveDir })),
      );
      if (found.some((each) => !each.path)) return undefined;
      const [pool, agent, decompress] = found.map((each) => `require(${JSON.stringify(each.path)})`);
      const contents = `export const Pool = ${pool}, ProxyAgent = ${agent}, interceptors = { decompress: ${decompress} };`;
      return { path, namespace: 'undici-exports', pluginData: { contents, resolveDir } };
    });
    build.onLoad({ filter: /./, namespace: 'undici-exports' }, ({ pluginData }) => pluginData as OnLoadResult);
  },
};

const SHEBANG = '#!/usr/bin/env node\n';

/**
 * esbuild escapes characters outside ASCII, except in these comments. A single such character makes Node hold the whole
 * bundle in memory at two bytes a character.
 */
const LICENSES = /^\/\*! Bundled license information:.*/ms;
const inAscii = (text: string): string =>
  text.replaceAll(/\P{ASCII}/gu, (one) => `\\u{${one.codePointAt(0)?.toString(16)}}`);

/** Bundles a program into one executable ES module, and returns warnings. A reader never sees a half-written file. */
export async function bundle({
  entry,
  source,
  plugins = [],
  out,
  external = [],
  conditions = [],
}: BundleOptions): Promise<string[]> {
  const options = {
    ...(source
      ? { stdin: { contents: source, resolveDir: dirname(resolve(entry)) } }
      : { entryPoints: [resolve(entry)] }),
    outfile: resolve(out),
    bundle: true,
    platform: 'node',
    format: 'esm',
    target: 'node20.19',
    sourcemap: 'linked',
    // Node reads all of a bundle at each start. Names stay, and lines stay short, for the sake of stack traces.
    minifySyntax: true,
    minifyWhitespace: true,
    lineLimit: 120,
    // esbuild finds its native program relative to its own files.
    external: ['esbuild', ...external],
    conditions: [...conditions],
    banner: { js: PRELUDE },
    define: { __dirname: 'import.meta.dirname', __filename: 'import.meta.filename' },
    plugins: [requireBuiltins, rxjsAsModules, kafkaWasmInline, winstonWithoutTrace, undiciForTransport, ...plugins],
    write: false,
    metafile: true,
    logLevel: 'silent',
  } satisfies BuildOptions;
  const { build } = await import('esbuild');
  const { outputFiles, warnings, metafile } = await build(options).catch((cause: Partial<BuildFailure>) => {
    const problems = cause.errors?.map(describe).join('\n') ?? messageOf(cause);
    throw new KeelsonError(`Cannot bundle ${entry}: ${problems}`, { cause });
  });
  if (Object.keys(metafile.inputs).some((input) => resolve(input) === options.outfile)) {
    throw new KeelsonError(`${out} is one of the program's sources. Choose another file to write.`);
  }

  const code = outputFiles.find(({ path }) => path === options.outfile)?.text ?? '';
  const map = outputFiles.find(({ path }) => path === `${options.outfile}.map`)?.text ?? '';
  // Our #! line replaces the entry's own or else adds a line, which a source map skips with one `;`.
  const added = !code.startsWith('#!');
  await write(`${out}.map`, added ? map.replace(/^ {2}"mappings": "/m, '$&;') : map, 0o644);
  await write(out, SHEBANG + code.replace(/^#!.*\n/, '').replace(LICENSES, inAscii), 0o755);
  return warnings.map(describe);
}

function describe({ location, text }: Message): string {
  const where = location ? `${location.file}:${location.line}:${location.column + 1}: ` : '';
  return where + text + (text.startsWith('Could not resolve') ? '. Correct the path, or install the package.' : '');
}

async function write(path: string, text: string, mode: number): Promise<void> {
  await replaceFile(path, text, mode).catch((cause: unknown) => {
    throw new KeelsonError(`Cannot write ${path} (${messageOf(cause)}). Choose another file to write.`, { cause });
  });
}
