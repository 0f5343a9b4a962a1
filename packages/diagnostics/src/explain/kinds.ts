import { isRecord, parseApiVersion, resourceName, type Kind } from '@keelson/kube';
import { QueryError } from './query.js';

const SHORT_NAMES = new Map([
  ['certificatesigningrequests.certificates.k8s.io', 'csr'],
  ['configmaps', 'cm'],
  ['cronjobs.batch', 'cj'],
  ['customresourcedefinitions.apiextensions.k8s.io', 'crd'],
  ['daemonsets.apps', 'ds'],
  ['deployments.apps', 'deploy'],
  ['endpoints', 'ep'],
  ['horizontalpodautoscalers.autoscaling', 'hpa'],
  ['ingresses.networking.k8s.io', 'ing'],
  ['namespaces', 'ns'],
  ['networkpolicies.networking.k8s.io', 'netpol'],
  ['nodes', 'no'],
  ['persistentvolumeclaims', 'pvc'],
  ['persistentvolumes', 'pv'],
  ['poddisruptionbudgets.policy', 'pdb'],
  ['pods', 'po'],
  ['replicasets.apps', 'rs'],
  ['replicationcontrollers', 'rc'],
  ['serviceaccounts', 'sa'],
  ['services', 'svc'],
  ['services.serving.knative.dev', 'ksvc'],
  ['statefulsets.apps', 'sts'],
]);

function namesOf(kind: Kind): unknown[] {
  const spec = (kind.crd ?? kind.standIn)?.spec;
  const names = isRecord(spec) && isRecord(spec['names']) ? spec['names'] : {};
  const own = [names['singular'], names['shortNames']].flat();
  return [kind.kind.toLowerCase(), kind.plural, SHORT_NAMES.get(resourceName(kind)), ...own];
}

/** After the name, kubectl takes a group, the start of one, or a version and a group. */
function isIn({ group, version }: Kind, qualifier: string): boolean {
  return [`${group}.`, `${version}.${group}.`].some((whole) => whole.startsWith(`${qualifier}.`));
}

/** Whether a word names a kind as kubectl takes it: `site`, `sites.example.com` or `deploy`. */
export function isNameOf(kind: Kind, written: string): boolean {
  const [name = '', ...rest] = written.toLowerCase().split('.');
  return namesOf(kind).includes(name) && (rest.length === 0 || isIn(kind, rest.join('.')));
}

const listed = (kinds: readonly Kind[]): string[] => [...new Set(kinds.map(resourceName))].toSorted();

/** The kind that a user means, written as kubectl takes it. */
export function resolveKind(known: readonly Kind[], written: string, apiVersion?: string): Kind {
  const qualifier = written.toLowerCase().split('.').slice(1).join('.');
  const group = apiVersion ? parseApiVersion(apiVersion).group : undefined;
  const matches = known.filter((kind) => isNameOf(kind, written) && kind.group === (group ?? kind.group));
  // As in kubectl, a bare name means the core group if that has it, since there is no group to add.
  const exact = matches.filter((kind) => kind.group === qualifier);
  const candidates = exact.length > 0 ? exact : matches;
  const [first] = candidates;
  if (!first) {
    const others = listed(known).join(', ') || 'none';
    throw new QueryError(404, `This program knows no kind "${written}". It knows: ${others}.`);
  }
  if (listed(candidates).length === 1) return first;
  throw new QueryError(400, `"${written}" is more than one kind. Write one of: ${listed(candidates).join(', ')}.`);
}
