import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { binaryNames } from './binaries.js';
import { parseOwnSpecifier } from './specifiers.js';
import { readManifest, readPackages } from './workspace.js';

type Table = Readonly<Record<string, string>>;

/** These reach users inside a bundle. As dependencies, they would ask a newer Node of everyone who installs Keelson. */
const ONLY_IN_BINARIES = ['@platformatic/kafka'];

/** The root package carries copies of the others, so it must depend on exactly what they do, and list every binary. */
export function packagingProblems(root: string): string[] {
  const manifest = readManifest(root);
  const problems: string[] = [];
  const needed: Record<string, string> = {};
  for (const { name, dependencies = {} } of readPackages(root).values()) {
    for (const [dependency, range] of Object.entries(dependencies)) {
      if (parseOwnSpecifier(dependency) || ONLY_IN_BINARIES.includes(dependency)) continue;
      const agreed = (needed[dependency] ??= range);
      if (agreed !== range)
        problems.push(`${name} wants ${dependency} ${range}, and another ${agreed}. Use one range.`);
    }
  }
  const binaries = Object.fromEntries(binaryNames(root).map((name) => [name, `dist/bin/${name}.js`]));
  problems.push(...differences('dependencies', needed, manifest.dependencies));
  problems.push(...differences('bin', binaries, manifest.bin));
  if (/"resolved": *"https?:/.test(readFileSync(join(root, 'package-lock.json'), 'utf8'))) {
    problems.push('package-lock.json names a registry. Run `npm install` with the .npmrc of this repository.');
  }
  return problems;
}

function differences(field: string, wanted: Table, actual: Table = {}): string[] {
  return Object.keys({ ...wanted, ...actual })
    .filter((key) => wanted[key] !== actual[key])
    .map(
      (key) => `package.json: in "${field}", ${wanted[key] ? `set "${key}": "${wanted[key]}"` : `remove "${key}"`}.`,
    );
}
