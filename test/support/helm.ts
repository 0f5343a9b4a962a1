import { execFile } from 'node:child_process';
import { devNull } from 'node:os';
import { promisify } from 'node:util';
import type { KubeObject } from '@keelson/kube';
import { parseManifests } from '@keelson/manifest';
import { findHelm4 } from '../../scripts/tools.js';
import { repository } from './bundled.js';

export interface HelmOptions {
  readonly kubeconfig?: string;
  readonly values?: object;
}

/** Runs Helm 4 in the repository, and returns its output. It throws with Helm's error. */
export async function helm(
  args: readonly string[],
  { kubeconfig = devNull, values }: HelmOptions = {},
): Promise<string> {
  const env = { KUBECONFIG: kubeconfig, HOME: `${repository}/.cache/helm` };
  const running = promisify(execFile)(findHelm4(), [...args, ...(values ? ['--values=-'] : [])], {
    cwd: repository,
    env,
  });
  running.child.stdin?.on('error', () => {}).end(JSON.stringify(values));
  return (await running).stdout;
}

/** The objects that a chart gives without a cluster. */
export async function render(chart: string, values: object = {}, ...flags: string[]): Promise<KubeObject[]> {
  const text = await helm(['template', 'any-name', chart, '--namespace=keelson-system', ...flags], { values });
  return parseManifests(text, chart).map(({ object }) => object as KubeObject);
}
