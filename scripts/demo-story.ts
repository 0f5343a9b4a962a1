import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { styleText } from 'node:util';
import type { Deployment } from '@keelson/kube/kinds';
import { eventually, type ControlPlane } from '@keelson/testing';
import { diffLines } from 'diff';
import { parse, stringify } from 'yaml';

const SIDECAR = 'cloudsql-proxy';
const paint = (style: 'bold' | 'green' | 'red', text: string): string =>
  process.stdout.isTTY ? styleText(style, text) : text;

export function step(title: string): void {
  console.log(`\n${paint('bold', `== ${title}`)}`);
}

function showDiff(before: string, after: string): void {
  for (const { added, removed, value } of diffLines(before, after)) {
    const lines = value.trimEnd().replace(/^/gm, added ? '+ ' : removed ? '- ' : '  ');
    console.log(added || removed ? paint(added ? 'green' : 'red', lines) : lines);
  }
}

const templateOf = ({ spec }: Deployment): string => stringify(spec?.template, { lineWidth: 0 });

/** Throws unless the Deployment has the sidecar. */
function describeBound({ metadata, spec }: Deployment): string {
  const names = spec?.template.spec?.initContainers?.map(({ name }) => name) ?? [];
  if (!names.includes(SIDECAR)) throw new Error(`Deployment ${metadata.name} has no ${SIDECAR}.`);
  return `${metadata.name}: generation ${metadata.generation}, sidecars: ${names.join(', ')}`;
}

/** Each step checks what it claims, and throws if that is not so. */
export async function tellStory(plane: ControlPlane, examples: string): Promise<void> {
  const show = async (...args: string[]): Promise<void> => console.log((await plane.kubectl(args)).trimEnd());
  const json = async (args: string[], input?: string): Promise<Deployment> =>
    JSON.parse(await plane.kubectl([...args, '--output=json'], { input })) as Deployment;
  const orders = (): Promise<Deployment> => json(['get', 'deployment', 'orders']);
  const deployment = join(examples, 'deployment.yaml');
  const binding = join(examples, 'binding.yaml');

  step('Apply a Deployment, a Secret and a binding');
  await show('apply', '-f', deployment, '-f', join(examples, 'secret.yaml'));
  const original = templateOf(await orders());
  await show('apply', '-f', binding);
  await plane.kubectl(['wait', '--for=condition=Ready', '--timeout=30s', '-f', binding]);
  await show('get', 'googlecloudsqlbindings');

  step('What the binding put into the pod template');
  showDiff(original, templateOf(await orders()));

  step('A second Deployment is bound at admission, before it is stored');
  const second = parse(await readFile(deployment, 'utf8')) as Deployment;
  second.metadata.name = 'reports';
  console.log(describeBound(await json(['create', '-f', '-'], JSON.stringify(second))));

  step('A sidecar that is removed by hand is put back');
  const removal = JSON.stringify([{ op: 'remove', path: '/spec/template/spec/initContainers' }]);
  console.log(`kubectl patch deployment orders --type=json -p '${removal}'`);
  await plane.kubectl(['patch', 'deployment', 'orders', '--type=json', '-p', removal]);
  console.log(await eventually(async () => describeBound(await orders())));

  step('Deleting the binding restores the workload');
  await show('delete', '--timeout=30s', '-f', binding);
  const restored = templateOf(await orders());
  if (restored !== original) {
    showDiff(original, restored);
    throw new Error('The pod template differs from the original.');
  }
  console.log('The pod template equals the original.');
}
