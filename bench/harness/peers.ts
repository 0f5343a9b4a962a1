import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, join } from 'node:path';
import { KeelsonError } from '@keelson/kube';
import { findConda } from '../../packages/testing/src/programs/conda.js';
import { executablesIn } from '../../packages/testing/src/programs/host.js';

const { env } = process;
/** Outside the workspace, so that the peer cannot resolve the workspace's client-node 1. */
const folder = join(
  env['KEELSON_CACHE_DIR'] || join(env['XDG_CACHE_HOME'] || join(homedir(), '.cache'), 'keelson'),
  'bench',
);
const clientNodeManifest = join(folder, 'peer/node_modules/@kubernetes/client-node/package.json');

export const versionOf = (program: string): string => execFileSync(program, ['--version'], { encoding: 'utf8' }).trim();

/** Looks on `PATH`, then in the cache, which it fills from conda-forge. */
export function findNode24(): string {
  const prefix = join(folder, 'node-24');
  const folders = [...(env['PATH'] ?? '').split(delimiter), join(prefix, 'bin')];
  const found = executablesIn(folders, 'node').find((path) => versionOf(path).startsWith('v24.'));
  if (found) return found;
  const conda = findConda({ env, progress: process.stderr });
  if (!conda) throw new KeelsonError('The benchmarks need Node 24. Put it on PATH, or install micromamba to fetch it.');
  console.error('Installing Node 24 from conda-forge. This happens once.');
  const options = ['--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  execFileSync(conda, ['create', ...options, 'nodejs=24'], { stdio: ['ignore', 2, 2] });
  return join(prefix, 'bin/node');
}

/** Returns the version of client-node that the Node peer runs on, after installing it if need be. */
export function installClientNode(): string {
  if (!existsSync(clientNodeManifest)) {
    console.error('Installing client-node 2 for the Node peer. This happens once.');
    const prefix = join(folder, 'peer');
    mkdirSync(prefix, { recursive: true });
    const options = ['--prefix', prefix, '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
    execFileSync('npm', ['install', ...options, '@kubernetes/client-node@2'], { cwd: prefix, stdio: ['ignore', 2, 2] });
  }
  return (JSON.parse(readFileSync(clientNodeManifest, 'utf8')) as { version: string }).version;
}

export function placeBesideClientNode(script: string): string {
  installClientNode();
  const copy = join(folder, 'peer', basename(script).replace(/\.m?js$/, '.mjs'));
  copyFileSync(script, copy);
  return copy;
}
