import type { Deployment } from '@keelson/kube/kinds';
import type { Outline } from '@keelson/runtime';
import type { Writer } from '../../gen/output.js';
import { alertRules } from '../alerts.js';
import { deriveManifests, type Manifests } from '../derive.js';
import { toYaml } from '../files.js';
import type { Launch } from '../workload.js';
import { crdHookOf } from './crd-hook.js';
import { RELEASE_NAMESPACE } from './names.js';
import { templatesOf } from './templates/index.js';
import { valuesOf } from './values.js';
import { schemaFile, valuesFile } from './values-files.js';

// A chart holds the objects of the kustomization as data, in `files/`, and its templates lay the values over them. Helm
// evaluates neither those files nor the values, so no text of an author or a user can become template code.

export const chartWriter: Writer = {
  command: 'keelson manifests',
  extension: /\.(ya?ml|json|tpl|txt)$/i,
  subfolders: ['files', 'templates'],
  withHeader(header, body, name) {
    if (name.startsWith('templates/')) return `{{- /* ${header} */ -}}\n${body}`;
    return name.endsWith('.json') ? `{ "$comment": "${header}",${body.slice(1)}` : `# ${header}\n${body}`;
  },
};

/** The Services, probes, volumes and replicas follow from these, or they do not suit a Pod. */
const STRUCTURAL_FLAGS = [
  '--bind-address',
  '--context',
  '--conversion-only',
  '--crds-only',
  '--disable-ha',
  '--kubeconfig',
  '--local',
  '--port',
  '--system-namespace',
  '--webhook-cert-dir',
  '--webhook-client-ca',
  '--webhook-port',
];

const SEMANTIC_VERSION = /^\d+\.\d+\.\d+(-[\da-z.-]+)?(\+[\da-z.-]+)?$/i;

function chartOf({ name, version }: Outline): object {
  return {
    apiVersion: 'v2',
    name,
    description: `The Kubernetes controller ${name}`,
    version: version && SEMANTIC_VERSION.test(version) ? version : '0.0.0',
    appVersion: version,
    kubeVersion: '>=1.29.0-0',
  };
}

const deploymentsOf = ({ program }: Manifests): Deployment[] =>
  program.filter((object): object is Deployment => object.kind === 'Deployment');

/** What the templates read. */
function descriptionOf(outline: Outline, launch: Launch, manifests: Manifests): object {
  const given = launch.args.flatMap((arg) => /^--[^=]+/.exec(arg) ?? []);
  const jobs = deploymentsOf(manifests).map(({ metadata }) => metadata.name);
  return {
    fixedFlags: [...new Set([...STRUCTURAL_FLAGS, ...given])].toSorted(),
    skipsSystemNamespace: !!outline.webhooks.skipsSystemNamespace,
    crds: manifests.crds.map(({ metadata }) => metadata.name),
    crdHook: crdHookOf(outline, launch),
    objects: manifests.program,
    grants: Object.fromEntries(manifests.grants.map(({ name, objects }) => [name, objects])),
    alerts: alertRules(`namespace="${RELEASE_NAMESPACE}",job=~"${jobs.join('|')}"`),
  };
}

/** The files of a program's Helm chart, by path. The outline must have `RELEASE_NAMESPACE` as its system namespace. */
export function chartFiles(outline: Outline, launch: Launch): Map<string, string> {
  const manifests = deriveManifests(outline, launch);
  const values = valuesOf(outline, deploymentsOf(manifests)[0] as Deployment, manifests.grants);
  return new Map([
    ['Chart.yaml', toYaml([chartOf(outline)])],
    ['values.yaml', valuesFile(values)],
    ['values.schema.json', schemaFile(values)],
    ['files/program.yaml', toYaml([descriptionOf(outline, launch, manifests)])],
    ...templatesOf(outline.name),
  ]);
}
