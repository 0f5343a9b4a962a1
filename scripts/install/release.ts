import { ok, strictEqual } from 'node:assert';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseOwnSpecifier } from '../specifiers.js';
import { readManifest, readPackages, repository } from '../workspace.js';
import { proved, run } from './shell.js';

const VERSION = '99.0.0';

/** Versions a clone of the last commit with lerna, as a release does. Nothing is pushed or published. */
export function checkRelease(clone: string): void {
  run(repository, 'git', 'clone', '--quiet', '.', clone);
  const git = (...args: string[]): string => run(clone, 'git', ...args);
  git('checkout', '--quiet', '-B', 'release');
  git('config', 'user.name', 'Release check');
  git('config', 'user.email', 'release@example.com');
  run(clone, 'npm', 'ci', '--ignore-scripts', '--no-audit', '--no-fund', '--prefer-offline');
  run(clone, 'node_modules/.bin/lerna', 'version', VERSION, '--no-push', '--yes');

  for (const { name, version, dependencies = {} } of [readManifest(clone), ...readPackages(clone).values()]) {
    strictEqual(version, VERSION, `${name} keeps its version.`);
    for (const [other, range] of Object.entries(dependencies)) {
      if (parseOwnSpecifier(other)) strictEqual(range, `^${VERSION}`, `${name} keeps its range for ${other}.`);
    }
  }
  for (const file of [
    'package-lock.json',
    'helm/plugin.yaml',
    'config/bindings/program.yaml',
    'charts/keelson-bindings/Chart.yaml',
    'docs/tutorial.md',
  ]) {
    ok(readFileSync(join(clone, file), 'utf8').includes(VERSION), `${file} keeps its version.`);
  }
  strictEqual(git('status', '--porcelain'), '');
  strictEqual(git('describe'), `v${VERSION}`);
  proved('lerna version moves every package, range, image tag and the Helm plugin in one tagged commit');
}
