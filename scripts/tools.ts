import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { KeelsonError } from '@keelson/kube';
import { findConda } from '../packages/testing/src/programs/conda.js';
import { executablesIn } from '../packages/testing/src/programs/host.js';
import { repository } from './workspace.js';

export const versionOf = (program: string): string => execFileSync(program, ['--version'], { encoding: 'utf8' }).trim();

/** The Kafka client does not run on the first releases of Node 24. */
export const findNode24 = (): string =>
  findTool('Node 24', 'node', 'nodejs=24', (path) => Number(/^v24\.(\d+)/.exec(versionOf(path))?.[1]) >= 6);

export const findKcat = (): string => findTool('kcat', 'kcat', 'kafkacat', () => true);

export const findPrometheus = (): string => findTool('Prometheus', 'prometheus', 'prometheus', () => true);

export const findValkey = (): string =>
  findTool('Valkey', 'valkey-server', 'valkey-server', (path) => existsSync(join(path, '../../conda-meta')));

export const findHelm4 = (): string =>
  findTool('Helm 4', 'helm', 'kubernetes-helm=4', (path) =>
    execFileSync(path, ['version', '--short'], { encoding: 'utf8' }).startsWith('v4.'),
  );

/** Passes on this process's arguments, and takes over the exit code. */
export function runVitestOnNode24(config: string): void {
  const node = findNode24();
  const args = ['node_modules/vitest/vitest.mjs', 'run', `--config=${config}`, ...process.argv.slice(2)];
  const { status } = spawnSync(node, args, {
    cwd: repository,
    env: { ...process.env, PATH: `${dirname(node)}${delimiter}${process.env['PATH']}` },
    stdio: 'inherit',
  });
  process.exitCode = status ?? 1;
}

/** Looks on `PATH`, then in the cache, which it fills from conda-forge. */
function findTool(title: string, program: string, condaPackage: string, suits: (path: string) => boolean): string {
  const { env } = process;
  const cache = env['KEELSON_CACHE_DIR'] || join(env['XDG_CACHE_HOME'] || join(homedir(), '.cache'), 'keelson');
  const prefix = join(cache, 'tools', condaPackage.replace('=', '-'));
  const found = executablesIn([...(env['PATH'] ?? '').split(delimiter), join(prefix, 'bin')], program).find(suits);
  if (found) return found;
  const conda = findConda({ env, progress: process.stderr });
  if (!conda) throw new KeelsonError(`This needs ${title}. Put it on PATH, or install micromamba to fetch it.`);
  console.error(`Installing ${title} from conda-forge. This happens once.`);
  const options = ['--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  execFileSync(conda, ['create', ...options, condaPackage], { stdio: ['ignore', 2, 2] });
  return join(prefix, 'bin', program);
}
