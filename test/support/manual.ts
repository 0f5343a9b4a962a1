import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import type { ControlPlane } from '@keelson/testing';
import { repository } from './bundled.js';

/** The text of a `sh` block of a page: the first after a heading, or a later one. */
export async function stepsIn(page: string, heading: string, index = 0): Promise<string> {
  const sections = (await readFile(join(repository, page), 'utf8')).split(/^#+ /m);
  const section = sections.find((text) => text.startsWith(`${heading}\n`)) ?? '';
  const steps = [...section.matchAll(/```sh\n(.*?)```/gs)][index]?.[1];
  if (!steps) throw new Error(`${page} has no block of commands number ${index + 1} under "${heading}".`);
  // A block in a list is indented.
  return steps.replaceAll(new RegExp(`^${/^ */.exec(steps)?.[0]}`, 'gm'), '');
}

/** Runs commands as the administrator of a control plane would, and returns their output. The first that fails throws. */
export async function shell(
  plane: Pick<ControlPlane, 'kubeconfig' | 'kubectlPath'>,
  commands: string,
  cwd = repository,
): Promise<string> {
  const { kubeconfig, kubectlPath } = plane;
  const PATH = [dirname(kubectlPath), process.env['PATH']].join(delimiter);
  const env = { PATH, KUBECONFIG: kubeconfig, HOME: dirname(kubeconfig) };
  const { stdout } = await promisify(execFile)('sh', ['-ec', commands], { cwd, env });
  return stdout;
}
