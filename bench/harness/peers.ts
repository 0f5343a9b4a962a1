import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { toolsFolder } from '../../scripts/tools.js';
import { repository } from '../../scripts/workspace.js';

/** An etcd as old as conda-forge's cannot serve streaming lists. */
export const ETCD_VERSION = 'v3.7.5';
const PEERS = join(repository, 'bench/go');

const go = (cwd: string, ...args: string[]): void => void execFileSync('go', args, { cwd, stdio: ['ignore', 2, 2] });

export const controllerRuntimeVersion = (): string =>
  /controller-runtime (\S+)/.exec(readFileSync(join(PEERS, 'go.mod'), 'utf8'))?.[1] ?? '';

/** Builds a program of `bench/go`, and returns its path. */
export function buildPeer(name: 'site' | 'cache'): string {
  const out = join(toolsFolder(), 'peers', name);
  go(PEERS, 'build', '-o', out, `./${name}`);
  return out;
}

/** Builds etcd from its Go module once, and returns the folder that holds it. */
export function buildEtcd(): string {
  const folder = join(toolsFolder(), `etcd-${ETCD_VERSION}`);
  if (existsSync(join(folder, 'etcd'))) return folder;
  console.error(`Building etcd ${ETCD_VERSION}. This happens once.`);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'go.mod'), 'module etcd\n');
  go(folder, 'get', `go.etcd.io/etcd/server/v3@${ETCD_VERSION}`);
  go(folder, 'build', '-mod=mod', '-o', 'etcd', 'go.etcd.io/etcd/server/v3');
  return folder;
}
