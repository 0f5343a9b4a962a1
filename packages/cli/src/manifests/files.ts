import { holdsLargeInteger, stringifyJson } from '@keelson/kube';
import { parse, stringify } from 'yaml';
import type { Manifests } from './derive.js';
import { setupScript } from './setup-script.js';

/** kubectl reads YAML 1.1, where `on` is true, and other tools 1.2. Text that either would misread is quoted. */
const STYLE = { version: '1.1', compat: 'core', aliasDuplicateObjects: false, lineWidth: 0 } as const;

/** By way of JSON text, integers above 2^53 become exact bigints. */
const exact = (object: object): unknown => parse(stringifyJson(object), { schema: 'json', intAsBigInt: true });

export const toYaml = (objects: readonly object[]): string =>
  objects.map((object) => stringify(holdsLargeInteger(object) ? exact(object) : object, STYLE)).join('---\n');

export const comment = (text: string): string =>
  text
    .split(/\r\n|[\n\r\u0085\u2028\u2029]/)
    .map((line) => `${`# ${line}`.trimEnd()}\n`)
    .join('');

const INSTALL = `Install or upgrade with "sh setup.sh", and then "kubectl apply -k" on this folder.
"kubectl delete -k" removes the program alone: the namespace and CRDs outlive it, so they are not listed here.`;

const CRDS = `setup.sh installs these. "kubectl apply" or "delete" on this file would not spare those of another project.`;

/** The files of a program's folder, by name. */
export function filesOf(manifests: Manifests): Map<string, string> {
  const { namespace, crds, program, grants } = manifests;
  const resources = ['program.yaml'];
  const kustomization = { apiVersion: 'kustomize.config.k8s.io/v1beta1', kind: 'Kustomization', resources };
  const files = new Map([
    ['setup.sh', setupScript(manifests)],
    ['program.yaml', toYaml(program)],
    ['kustomization.yaml', comment(INSTALL) + toYaml([kustomization])],
  ]);
  if (namespace.length > 0) files.set('namespace.yaml', toYaml(namespace));
  if (crds.length > 0) files.set('crds.yaml', comment(CRDS) + toYaml(crds));
  for (const { name, description, objects } of grants) {
    const note = `${description}\nThe kustomization leaves this out. Grant it with "kubectl apply -f".`;
    files.set(`optional-${name}.yaml`, comment(note) + toYaml(objects));
  }
  return files;
}
