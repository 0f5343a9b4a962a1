import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { chmod, cp, mkdir, mkdtemp, realpath, symlink } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { KeelsonError } from '@keelson/kube';
import { packImage } from './archive.js';

// Images that are made of this machine's programs, so that nothing has to be pulled.

/** The shared libraries that a program loads. A static one has none. */
function librariesOf(program: string): string[] {
  const { stdout } = spawnSync('ldd', [program], { encoding: 'utf8' });
  return [...stdout.matchAll(/(?:=> |^\s+)(\/.*) \(0x/gm)].map(([, path = '']) => resolve(path));
}

const copy = (from: string, to: string): Promise<void> => cp(from, to, { recursive: true, dereference: true });

/** Makes a folder in `parent`, whose folder `root` has BusyBox and its commands. */
async function busyBoxFolder(parent: string, busybox: string): Promise<{ folder: string; root: string }> {
  const folder = await mkdtemp(join(parent, 'image-'));
  const root = join(folder, 'root');
  await copy(busybox, join(root, 'bin/busybox'));
  for (const library of librariesOf(busybox)) await copy(library, join(root, library));
  const commands = execFileSync(busybox, ['--list'], { encoding: 'utf8' }).trim().split('\n');
  for (const name of commands.filter((each) => each !== 'busybox')) await symlink('busybox', join(root, 'bin', name));
  return { folder, root };
}

/** The image of the container that holds a Pod's namespaces. Returns the path of its archive. */
export async function writePauseImage(parent: string, name: string, busybox: string): Promise<string> {
  const { folder } = await busyBoxFolder(parent, busybox);
  return await packImage(folder, name, { Cmd: ['/bin/sleep', '3650d'] });
}

/** Stands in for Docker's `node` image: one Node and its npm in `/usr/local`, and a shell. Returns its archive's path. */
export async function writeNodeImage(parent: string, name: string, busybox: string, node: string): Promise<string> {
  const prefix = dirname(dirname(await realpath(node)));
  const npm = join(prefix, 'lib/node_modules/npm');
  if (!existsSync(npm)) throw new KeelsonError(`There is no npm in ${prefix}. Give "node" one that comes with npm.`);
  const { folder, root } = await busyBoxFolder(parent, busybox);
  const local = join(root, 'usr/local');
  await copy(node, join(local, 'bin/node'));
  await copy(npm, join(local, relative(prefix, npm)));
  for (const command of ['npm', 'npx']) {
    await symlink(`../lib/node_modules/npm/bin/${command}-cli.js`, join(local, 'bin', command));
  }
  // A Node that brings its own libraries finds them relative to itself.
  for (const library of librariesOf(node)) {
    const own = dirname(library) === join(prefix, 'lib');
    await copy(library, own ? join(local, relative(prefix, library)) : join(root, library));
  }
  for (const path of ['usr/bin', 'root', 'tmp']) await mkdir(join(root, path), { recursive: true });
  await chmod(join(root, 'tmp'), 0o1777);
  await symlink('/bin/busybox', join(root, 'usr/bin/env'));
  return await packImage(folder, name, { Cmd: ['node'], Env: ['PATH=/usr/local/bin:/usr/bin:/bin'] });
}
