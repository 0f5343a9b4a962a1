import { execFile } from 'node:child_process';
import { delimiter, resolve } from 'node:path';
import { promisify } from 'node:util';
import { KeelsonError } from '@keelson/kube';
import { cacheFolder, fillCache } from './cache.js';
import {
  CONTROLLER_MANAGER,
  CORE_PROGRAMS,
  executablesIn,
  NODE_PROGRAMS,
  type Host,
  type ProgramName,
} from './host.js';

const DEFAULT_VERSION = '1.34';

export type Programs = Record<(typeof CORE_PROGRAMS)[number], string> & Partial<Record<ProgramName, string>>;

export interface ProgramRequest {
  readonly version?: string | undefined;
  readonly controllerManager?: boolean;
  /** Also what a node needs to run Pods. */
  readonly node?: boolean;
}

/**
 * Finds each program in `KUBEBUILDER_ASSETS`, then on `PATH`, then in the cache, which it fills if need be.
 *
 * All Kubernetes programs are of one minor version: the one asked for, or else that of the first kube-apiserver found.
 * Programs of other versions are passed over.
 */
export async function findPrograms(
  request: ProgramRequest = {},
  host: Host = { env: process.env, progress: process.stderr },
): Promise<Programs> {
  const { KUBEBUILDER_ASSETS: assets, PATH = '', KEELSON_KUBERNETES_VERSION } = host.env;
  const asked = request.version || KEELSON_KUBERNETES_VERSION;
  let version = asked ? parseVersion(asked) : undefined;
  if (assets && executablesIn([assets], 'kube-apiserver').length === 0) {
    throw new KeelsonError(
      `KUBEBUILDER_ASSETS is ${assets}, which has no executable kube-apiserver. Correct it, or unset it to have the programs fetched.`,
    );
  }

  const folders = [assets ?? '', ...PATH.split(delimiter)];
  const names: ProgramName[] = [...CORE_PROGRAMS, ...(request.controllerManager ? [CONTROLLER_MANAGER] : [])];
  if (request.node) names.push(...NODE_PROGRAMS);
  const found: Partial<Record<ProgramName, string>> = {};
  for (const name of names) {
    for (const path of executablesIn(folders, name)) {
      if (name !== 'etcd') {
        const actual = await versionOf(name, path);
        if (actual === undefined || actual !== (version ?? actual)) continue;
        version = actual;
      }
      found[name] = path;
      break;
    }
    version ??= DEFAULT_VERSION;
  }

  const missing = names.filter((name) => !found[name]);
  version ??= DEFAULT_VERSION;
  if (missing.length > 0) await fillCache(missing, version, host);
  for (const name of missing) found[name] = resolve(cacheFolder(version, host), name);
  return found as Programs;
}

function parseVersion(text: string): string {
  const minor = /^v?(1\.\d+)$/.exec(text.trim())?.[1];
  if (minor) return minor;
  throw new KeelsonError(
    `${JSON.stringify(text)} is not a minor version of Kubernetes. Write one like "${DEFAULT_VERSION}", with no patch number.`,
  );
}

async function versionOf(name: ProgramName, path: string): Promise<string | undefined> {
  try {
    const args = name === 'kubectl' ? ['version', '--client'] : ['--version'];
    const { stdout } = await promisify(execFile)(path, args, { timeout: 60_000 });
    return /\bv(1\.\d+)\./.exec(stdout)?.[1];
  } catch {
    return undefined;
  }
}
