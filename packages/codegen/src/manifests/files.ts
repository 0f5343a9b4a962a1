import { stringify } from 'yaml';
import type { Manifests } from './derive.js';

/** kubectl reads YAML 1.1, where `on` is true, and other tools 1.2. Text that either would misread is quoted. */
const STYLE = { version: '1.1', compat: 'core', aliasDuplicateObjects: false, lineWidth: 0 } as const;

export const toYaml = (objects: readonly object[]): string =>
  objects.map((object) => stringify(object, STYLE)).join('---\n');

const comment = (text: string): string =>
  text
    .split(/\r\n|[\n\r\u0085\u2028\u2029]/)
    .map((line) => `${`# ${line}`.trimEnd()}\n`)
    .join('');

const UNINSTALL = `Install with "kubectl apply -k" on this folder. Uninstall with "kubectl delete -f", and program.yaml last.
"kubectl delete -k" would also delete the namespace, with every program in it, and strand finalizers.`;

/** The files of a kustomization, by name. */
export function filesOf({ grants, ...applied }: Manifests): Map<string, string> {
  const files = new Map<string, string>();
  for (const [name, objects] of Object.entries(applied)) {
    if (objects.length > 0) files.set(`${name}.yaml`, toYaml(objects));
  }
  const resources = [...files.keys()];
  const kustomization = { apiVersion: 'kustomize.config.k8s.io/v1beta1', kind: 'Kustomization', resources };
  files.set('kustomization.yaml', comment(UNINSTALL) + toYaml([kustomization]));
  for (const { name, description, objects } of grants) {
    const note = `${description}\nThe kustomization leaves this out. Grant it with "kubectl apply -f".`;
    files.set(`optional-${name}.yaml`, comment(note) + toYaml(objects));
  }
  return files;
}
