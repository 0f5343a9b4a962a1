// Gives each package its dist, and the root a dist that holds copies of them, so that `keelson` installs by itself.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { parseOwnSpecifier, rewriteSpecifiers } from './specifiers.js';
import { modulesIn, readPackages, repository, sourcesIn } from './workspace.js';

const packages = readPackages(repository);
const dist = join(repository, 'dist');

function compile(folder: string): void {
  const [rootDir, outDir] = [join(folder, 'src'), join(folder, 'dist')];
  const project = join(repository, '.cache/tsconfig.json');
  const config = {
    extends: '../tsconfig.build.json',
    compilerOptions: { rootDir, outDir },
    files: sourcesIn(rootDir).map((file) => join(rootDir, file)),
    include: [],
  };
  mkdirSync(dirname(project), { recursive: true });
  writeFileSync(project, JSON.stringify(config));
  rmSync(outDir, { recursive: true, force: true });
  // To standard error, because `npm pack` runs this and prints its own result on standard output.
  execFileSync(join(repository, 'node_modules/.bin/tsc'), ['--project', project], { stdio: ['ignore', 2, 2] });
}

/** Turns an import of one of our packages into the path from `file` to that package's copy. */
function relink(file: string, specifier: string): string {
  const own = parseOwnSpecifier(specifier);
  if (!own) return specifier;
  const target = packages.get(own.name)?.exports?.[own.subpath];
  if (typeof target !== 'object') throw new Error(`${file} imports ${specifier}, which no package exports.`);
  const path = relative(dirname(file), join(dist, 'packages', own.name, relative('dist', target.default)));
  return path.startsWith('.') ? path : `./${path}`;
}

for (const name of packages.keys()) compile(join(repository, 'packages', name));
compile(repository);
for (const name of packages.keys()) {
  cpSync(join(repository, 'packages', name, 'dist'), join(dist, 'packages', name), { recursive: true });
}
for (const file of modulesIn(dist).map((path) => join(dist, path))) {
  const relinked = rewriteSpecifiers(file, readFileSync(file, 'utf8'), (specifier) => relink(file, specifier));
  writeFileSync(file, relinked);
}
