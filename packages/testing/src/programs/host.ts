import { accessSync, constants, statSync } from 'node:fs';
import { resolve } from 'node:path';

/** kube-apiserver comes first, because its version decides the others'. */
export const CORE_PROGRAMS = ['kube-apiserver', 'etcd', 'kubectl'] as const;
export const CONTROLLER_MANAGER = 'kube-controller-manager' as const;
export const NODE_PROGRAMS = ['kube-scheduler', 'kube-proxy', 'kubelet'] as const;
export type ProgramName = (typeof CORE_PROGRAMS | typeof NODE_PROGRAMS)[number] | typeof CONTROLLER_MANAGER;

/** The surroundings in which programs are looked for and fetched. */
export interface Host {
  readonly env: NodeJS.ProcessEnv;
  readonly progress: { write(text: string): unknown; readonly isTTY?: boolean };
}

export function executablesIn(folders: readonly string[], name: string): string[] {
  const paths = folders.filter(Boolean).map((folder) => resolve(folder, name));
  return paths.filter((path) => {
    try {
      accessSync(path, constants.X_OK);
      return statSync(path).isFile();
    } catch {
      return false;
    }
  });
}
