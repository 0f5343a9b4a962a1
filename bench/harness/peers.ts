import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join } from 'node:path';

const { env } = process;
/** Outside the workspace, so that the peer cannot resolve the workspace's client-node 1. */
const folder = join(
  env['KEELSON_CACHE_DIR'] || join(env['XDG_CACHE_HOME'] || join(homedir(), '.cache'), 'keelson'),
  'bench',
);
const clientNodeManifest = join(folder, 'peer/node_modules/@kubernetes/client-node/package.json');

export { findNode24, versionOf } from '../../scripts/tools.js';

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
