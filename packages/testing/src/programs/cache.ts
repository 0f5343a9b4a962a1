import { chmod, mkdir, rename } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { KeelsonError, messageOf } from '@keelson/kube';
import { Sandbox } from '../process/sandbox.js';
import { findConda, installFromConda } from './conda.js';
import { CONTROLLER_MANAGER, CORE_PROGRAMS, executablesIn, type Host, type ProgramName } from './host.js';
import { withFileLock } from './file-lock.js';

const LAYOUT = 'v1';

export function cacheFolder(version: string, { env }: Host): string {
  const root = env.KEELSON_CACHE_DIR || join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'keelson');
  return resolve(root, 'control-plane', LAYOUT, `${version}-${process.platform}-${process.arch}`);
}

/** Makes sure that the cache has these programs. Each arrives by a rename, so a program that is there is whole. */
export async function fillCache(names: readonly ProgramName[], version: string, host: Host): Promise<void> {
  const folder = cacheFolder(version, host);
  const absent = (wanted: readonly ProgramName[]): ProgramName[] =>
    wanted.filter((name) => executablesIn([folder], name).length === 0);
  if (absent(names).length === 0) return;

  try {
    await mkdir(folder, { recursive: true });
    await withFileLock(`${folder}.lock`, async () => {
      if (absent(names).length === 0) return;
      const staging = await Sandbox.open(folder);
      try {
        const source = await fetchPrograms(absent(names), version, staging, host);
        for (const name of absent([...new Set([...CORE_PROGRAMS, CONTROLLER_MANAGER, ...names])])) {
          for (const path of executablesIn([source], name)) {
            await chmod(path, 0o755);
            await rename(path, join(folder, name));
          }
        }
      } finally {
        await staging.close();
      }
    });
    if (absent(names).length > 0) throw new Error(`the download has no ${absent(names).join(' or ')}`);
  } catch (cause) {
    throw new KeelsonError(
      `Cannot fetch Kubernetes ${version} into ${folder}: ${messageOf(cause)}\n` +
        `Try again, or set KUBEBUILDER_ASSETS to a folder that has ${names.join(', ')}.`,
      { cause },
    );
  }
}

/** Returns the folder in which the programs landed. */
async function fetchPrograms(names: ProgramName[], version: string, staging: Sandbox, host: Host): Promise<string> {
  const conda = findConda(host);
  if (conda) {
    try {
      return await installFromConda(conda, version, staging, host);
    } catch (error) {
      host.progress.write(`${messageOf(error)}\nTrying the release downloads instead.\n`);
    }
  }
  // Loaded late: its HTTP, YAML and tar libraries would slow down every start, and are needed once.
  const { downloadReleases } = await import('./releases.js');
  return downloadReleases(names, version, staging.folder, host);
}
