import { deepStrictEqual, ok, strictEqual } from 'node:assert';
import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { readManifest, readPackages, repository } from '../workspace.js';
import { npmInstall, proved, run, typecheck, write } from './shell.js';

/** Packs what lerna would publish, and installs each package with nothing but what it declares. */
export function checkPackages(folder: string): void {
  const tarballs = join(folder, 'tarballs');
  mkdirSync(tarballs, { recursive: true });
  const listed = JSON.parse(run(repository, 'node_modules/.bin/lerna', 'list', '--json')) as { name: string }[];
  const packages = [...readPackages(repository).values()];
  deepStrictEqual(
    listed.map(({ name }) => name).toSorted(),
    ['keelson', ...packages.map(({ name }) => name)].toSorted(),
  );
  run(repository, 'npm', 'pack', '--workspace=packages', '--pack-destination', tarballs);

  const { version } = readManifest(repository);
  // These stand in for a registry: they say where a package is, and add none.
  const overrides = Object.fromEntries(
    packages.map(({ name }) => [name, `file:${tarballs}/${name.slice(1).replace('/', '-')}-${version}.tgz`]),
  );
  for (const { name, exports = {}, dependencies = {}, version: own } of packages) {
    strictEqual(own, version, `${name} needs the version of keelson.`);
    for (const [other, range] of Object.entries(dependencies)) {
      if (other in overrides) strictEqual(range, `^${version}`, `${name} needs ${other} ^${version}.`);
    }
    const imports = Object.keys(exports)
      .map(
        (subpath, index) =>
          `import * as m${index} from '${join(name, subpath)}';\nconsole.log(Object.keys(m${index}).length);\n`,
      )
      .join('');
    const manifest = { private: true, type: 'module', dependencies: { [name]: overrides[name] }, overrides };
    const user = write(join(folder, name), {
      'package.json': JSON.stringify(manifest),
      'use.js': imports,
      'use.ts': imports,
    });
    npmInstall(user);
    ok(
      run(user, 'node', 'use.js')
        .split('\n')
        .every((count) => Number(count) > 0),
    );
    typecheck(user, 'use.ts');
    const installed = join(user, 'node_modules', name);
    ok(existsSync(join(installed, 'README.md')), `${name} needs a README.md.`);
    const files = readdirSync(join(installed, 'dist'), { recursive: true, encoding: 'utf8' });
    deepStrictEqual(
      files.filter((file) => /\.test(-d)?\.|fixtures/.test(file)),
      [],
    );
    proved(`${name} installs alone, with types`);
  }
}
