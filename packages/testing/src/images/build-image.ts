import { execFileSync } from 'node:child_process';
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { rootCertificates } from 'node:tls';
import { requirePrograms } from '../node/requirements.js';
import { run } from '../process/run.js';
import { Sandbox } from '../process/sandbox.js';
import { writeNodeImage } from './base-images.js';

/** The options of `buildImage`. */
export interface ImageOptions {
  /** The folder that has the Dockerfile. */
  readonly context: string;
  /** What Pods call the image, such as `shop:1.0`. */
  readonly name: string;
  /** The archive to write. */
  readonly out: string;
  /** The Node of the image that the build argument `NODE_IMAGE` names. Default: the one that is running. */
  readonly node?: string;
}

const BASE_IMAGE = 'localhost/node:machine';

/** A kubelet reads a name without a registry as one of Docker Hub, whereas buildah would put `localhost/` before it. */
function qualified(name: string): string {
  if (!name.includes('/')) return `docker.io/library/${name}`;
  return /^([^/]*[.:][^/]*|localhost)\//.test(name) ? name : `docker.io/${name}`;
}

/** The volumes that give the build's npm this machine's registry, cache and CAs. None of it stays in the image. */
async function npmVolumes(folder: string): Promise<string[]> {
  const setting = (name: string): string => execFileSync('npm', ['config', 'get', name], { encoding: 'utf8' }).trim();
  const [etc, cache, extraCas] = [join(folder, 'etc'), setting('cache'), process.env['NODE_EXTRA_CA_CERTS']];
  await Promise.all([mkdir(etc), mkdir(cache, { recursive: true })]);
  await writeFile(
    join(etc, 'ca.pem'),
    [...rootCertificates, extraCas ? await readFile(extraCas, 'utf8') : ''].join('\n'),
  );
  const settings = [
    `registry=${setting('registry')}`,
    'cafile=/usr/local/etc/ca.pem',
    'cache=/npm-cache',
    'prefer-offline',
  ];
  await writeFile(join(etc, 'npmrc'), `${settings.join('\n')}\n`);
  return [`--volume=${etc}:/usr/local/etc:ro`, `--volume=${cache}:/npm-cache`];
}

/** buildah would otherwise raise these beyond the caller's, which even root may be refused. */
const LIMITS = ['--ulimit=nofile=4096:4096', '--ulimit=nproc=4096:4096'];

/**
 * Builds a Dockerfile with buildah, and returns the path of an archive for `loadImage`. It needs Linux and root, and no
 * container engine. It pulls nothing: the Dockerfile starts from `${NODE_IMAGE}`, as that of `keelson init` does.
 */
export async function buildImage({ context, name, out, node = process.execPath }: ImageOptions): Promise<string> {
  const { busybox } = requirePrograms('Building an image', ['buildah', 'busybox', 'unshare']);
  const sandbox = await Sandbox.open();
  try {
    const { folder } = sandbox;
    const policy = join(folder, 'policy.json');
    await writeFile(policy, JSON.stringify({ default: [{ type: 'insecureAcceptAnything' }] }));
    const storage = [`--root=${join(folder, 'storage')}`, `--runroot=${join(folder, 'run')}`];
    // In a mount namespace of its own, a build that is killed leaves nothing mounted.
    const buildah = (command: string, ...args: string[]): Promise<string> =>
      run(sandbox, 'unshare', ['--mount', 'buildah', ...storage, command, `--signature-policy=${policy}`, ...args], {
        name: `buildah ${command}`,
      });
    await buildah('pull', `docker-archive:${await writeNodeImage(folder, BASE_IMAGE, busybox, node)}`);
    const archive = resolve(out);
    await mkdir(dirname(archive), { recursive: true });
    await rm(archive, { force: true });
    await buildah(
      'build',
      '--isolation=chroot',
      '--network=host',
      '--pull-never',
      `--build-arg=NODE_IMAGE=${BASE_IMAGE}`,
      ...(await npmVolumes(folder)),
      ...LIMITS,
      `--tag=docker-archive:${archive}:${qualified(name)}`,
      resolve(context),
    );
    return archive;
  } finally {
    await sandbox.close();
  }
}
