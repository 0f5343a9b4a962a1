// Installs the packed `keelson` in an empty folder, as a user would, and tries its imports, types and binaries.
import { strictEqual } from 'node:assert';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readManifest, repository } from './workspace.js';

const { name, version, bin = {}, exports = {} } = readManifest(repository);
const folder = mkdtempSync(join(tmpdir(), 'keelson-install-'));

function run(program: string, ...args: string[]): string {
  try {
    return execFileSync(program, args, { cwd: folder, encoding: 'utf8' }).trim();
  } catch (cause) {
    throw new Error(`${program} ${args.join(' ')} failed:\n${(cause as { stdout?: string }).stdout}`, { cause });
  }
}

const entries = Object.keys(exports).filter((subpath) => typeof exports[subpath] === 'object');
const imports = entries.map((subpath) => `import '${join(name, subpath)}';\n`).join('');
const program = `${imports}
import { Deployment } from 'keelson/kinds';
// @ts-expect-error Without types, this would compile.
Deployment.noSuchField;
console.log(Deployment.kind);
`;

try {
  writeFileSync(join(folder, 'package.json'), '{ "private": true, "type": "module" }');
  for (const file of ['plain.js', 'typed.ts']) writeFileSync(join(folder, file), program);
  // The argument, if there is one, is another way to get the package, such as a git URL.
  const source = process.argv[2] ?? `./${run('npm', 'pack', '--silent', repository)}`;
  // Our declarations are checked without skipLibCheck, and then those of @kubernetes/client-node need @types/ws.
  run('npm', 'install', '--no-audit', '--no-fund', '--loglevel=error', source, '@types/ws');

  strictEqual(run('node', 'plain.js'), 'Deployment');
  const strict = ['--noEmit', '--strict', '--module', 'nodenext', '--types', 'node'];
  run(join(repository, 'node_modules/.bin/tsc'), ...strict, 'typed.ts');
  for (const binary of Object.keys(bin)) strictEqual(run(`node_modules/.bin/${binary}`, '--version'), version);
  run('node_modules/.bin/keelson', 'build', 'typed.ts');
  rmSync(join(folder, 'node_modules'), { recursive: true });
  strictEqual(run('node', 'dist/typed.mjs'), 'Deployment');
  console.log(`${source} installs and works.`);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
