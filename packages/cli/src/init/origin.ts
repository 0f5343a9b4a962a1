import { existsSync } from 'node:fs';
import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { KeelsonError } from '@keelson/kube';
import { create } from 'tar';

interface PackageJson {
  readonly version: string;
  readonly files: readonly string[];
  readonly [field: string]: unknown;
}

interface Lockfile {
  readonly packages?: Record<string, { version?: string; resolved?: string; integrity?: string }>;
}

const readJson = async <T>(path: string): Promise<T> => JSON.parse(await readFile(path, 'utf8')) as T;

/**
 * Returns how a project's package.json gets the Keelson that is in `home`.
 *
 * Only a registry's version is sure to be there later, on other machines and in an image build. A tarball gets deleted,
 * a branch moves and a checkout is edited, so from those the project gets a copy of its own.
 */
export async function dependOn(home: string, project: string): Promise<string> {
  const manifest = await readJson<PackageJson>(join(home, 'package.json'));
  if (await isFromRegistry(home, manifest.version)) return manifest.version;
  const path = `vendor/keelson-${manifest.version}.tgz`;
  await pack(home, manifest, join(project, path));
  return `file:${path}`;
}

/** npm notes beside a package where it came from. Without that note, the answer is no. */
async function isFromRegistry(home: string, version: string): Promise<boolean> {
  const lock = await readJson<Lockfile>(join(dirname(home), '.package-lock.json')).catch(() => undefined);
  const entry = lock?.packages?.[`node_modules/${basename(home)}`];
  if (entry?.version !== version || !entry.integrity) return false;
  // npm can be set to leave out the addresses of registries, and only those.
  if (entry.resolved === undefined) return true;
  return /^https?:/.test(entry.resolved) && entry.resolved.endsWith(`/keelson/-/keelson-${version}.tgz`);
}

/** Not `npm pack`, which runs `prepare`: an installed package has nothing to build from. */
async function pack(home: string, manifest: PackageJson, file: string): Promise<void> {
  if (!existsSync(join(home, 'dist/index.js'))) {
    throw new KeelsonError(`The Keelson in ${home} is not built. Run "npm run build" there first.`);
  }
  const { scripts, workspaces, devDependencies, ...installable } = manifest;
  const cwd = await mkdtemp(join(tmpdir(), 'keelson-pack-'));
  try {
    // The source maps of the binaries are the only files that a checkout has and the package leaves out.
    const options = {
      recursive: true,
      dereference: true,
      filter: (path: string): boolean => !path.endsWith('.js.map'),
    };
    for (const path of [...manifest.files, 'LICENSE', 'README.md'].filter((name) => existsSync(join(home, name)))) {
      await cp(join(home, path), join(cwd, 'package', path), options);
    }
    await writeFile(join(cwd, 'package/package.json'), `${JSON.stringify(installable, null, 2)}\n`);
    await mkdir(dirname(file), { recursive: true });
    await create({ file, cwd, gzip: true, portable: true, noMtime: true }, ['package']);
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}
