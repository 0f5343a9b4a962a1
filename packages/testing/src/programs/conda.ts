import { delimiter, join } from 'node:path';
import { run } from '../process/run.js';
import type { Sandbox } from '../process/sandbox.js';
import { executablesIn, type Host } from './host.js';

export function findConda({ env }: Host): string | undefined {
  const folders = (env.PATH ?? '').split(delimiter);
  return ['micromamba', 'mamba', 'conda'].flatMap((name) => executablesIn(folders, name))[0];
}

/** Returns the folder of the installed programs. They are Go binaries, and run outside their conda environment. */
export async function installFromConda(conda: string, version: string, staging: Sandbox, host: Host): Promise<string> {
  const prefix = join(staging.folder, 'conda');
  host.progress.write(`Installing etcd and Kubernetes ${version} from conda-forge. This happens once.\n`);
  const packages = [`kubernetes-server=${version}`, `kubernetes-client=${version}`, 'etcd'];
  const options = ['--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  await run(staging, conda, ['create', ...options, ...packages], { env: host.env });
  return join(prefix, 'bin');
}
