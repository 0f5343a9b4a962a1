import { isRecord, jsonEqual } from '@keelson/kube';
import type { Resource } from './catalog.js';
import { cause, type Cause } from './failures.js';
import type { Stored } from './types.js';

/** What is at a path such as `spec.selector`. */
export function valueAt(object: unknown, path: string): unknown {
  return path.split('.').reduce((value, key) => (isRecord(value) ? value[key] : undefined), object);
}

const FIXED_FIELDS: Readonly<Record<string, string>> = {
  secrets: 'type',
  'deployments.apps': 'spec.selector',
  'daemonsets.apps': 'spec.selector',
  'replicasets.apps': 'spec.selector',
  'jobs.batch': 'spec.selector spec.completionMode spec.podFailurePolicy spec.backoffLimitPerIndex',
  'ingressclasses.networking.k8s.io': 'spec.controller',
  'endpointslices.discovery.k8s.io': 'addressType',
};

const FIXED_ONCE_CREATED: Readonly<Record<string, string>> = {
  'storageclasses.storage.k8s.io': 'parameters provisioner reclaimPolicy',
  'priorityclasses.scheduling.k8s.io': 'value',
};

const MUTABLE_IN_STATEFUL_SET =
  'replicas ordinals template updateStrategy revisionHistoryLimit persistentVolumeClaimRetentionPolicy minReadySeconds'.split(
    ' ',
  );
const MUTABLE_IN_POD = ['activeDeadlineSeconds', 'tolerations', 'terminationGracePeriodSeconds', 'schedulingGates'];
const MUTABLE_IN_BOUND_CLAIM = ['resources', 'volumeAttributesClassName'];

type Fields = Record<string, unknown>;

function specWithout(object: Stored, names: readonly string[]): Fields {
  return Object.fromEntries(Object.entries(valueAt(object, 'spec') ?? {}).filter(([name]) => !names.includes(name)));
}

function podSpecWithoutMutable(pod: Stored): Fields {
  const spec = specWithout(pod, MUTABLE_IN_POD);
  const withoutImages = (list: unknown): unknown =>
    (list as Fields[] | undefined)?.map((one) => ({ ...one, image: undefined }));
  return {
    ...spec,
    containers: withoutImages(spec['containers']),
    initContainers: withoutImages(spec['initContainers']),
  };
}

/** For these kinds the server compares the whole spec, and says what may change. */
function specProblem({ id }: Resource, next: Stored, old: Stored): string | undefined {
  const changed = (part: (object: Stored) => unknown): boolean => !jsonEqual(part(old), part(next));
  if (id === 'statefulsets.apps' && changed((set) => specWithout(set, MUTABLE_IN_STATEFUL_SET))) {
    return `updates to statefulset spec for fields other than '${MUTABLE_IN_STATEFUL_SET.join("', '")}' are forbidden`;
  }
  if (id === 'pods' && changed(podSpecWithoutMutable)) {
    return `pod updates may not change fields other than the images, ${MUTABLE_IN_POD.join(', ')}`;
  }
  const mutable = [
    ...(valueAt(old, 'status.phase') === 'Bound' ? MUTABLE_IN_BOUND_CLAIM : []),
    ...['volumeName', 'storageClassName'].filter((name) => valueAt(old, `spec.${name}`) === undefined),
  ];
  if (id !== 'persistentvolumeclaims' || !changed((claim) => specWithout(claim, mutable))) return undefined;
  return `spec is immutable after creation except ${MUTABLE_IN_BOUND_CLAIM.join(' and ')} for bound claims`;
}

/** The changes that a real server refuses in an object of a built-in kind. */
export function* immutableProblems(resource: Resource, next: Stored, old: Stored): Generator<Cause> {
  const { id, kind } = resource;
  const differs = (path: string): boolean => !jsonEqual(valueAt(old, path), valueAt(next, path));
  const changed = (paths: string | undefined): string[] => paths?.split(' ').filter(differs) ?? [];
  for (const path of changed(FIXED_FIELDS[id])) yield cause('Invalid', path, 'field is immutable');
  for (const path of changed(FIXED_ONCE_CREATED[id])) yield cause('Forbidden', path, 'may not be changed in an update');
  const problem = specProblem(resource, next, old);
  if (problem) yield cause('Forbidden', 'spec', problem);
  if (id === 'jobs.batch') {
    const isIndexed = valueAt(old, 'spec.completionMode') === 'Indexed';
    if (!isIndexed && differs('spec.completions')) yield cause('Invalid', 'spec.completions', 'field is immutable');
    // A Job that has never run may still be given another place to run in.
    const isWaiting = valueAt(old, 'spec.suspend') && !valueAt(old, 'status.startTime');
    if (differs(isWaiting ? 'spec.template.spec.containers' : 'spec.template')) {
      yield cause('Invalid', 'spec.template', 'field is immutable');
    }
  }
  const addresses = [old, next].map((service) => valueAt(service, 'spec.clusterIP'));
  if (id === 'services' && addresses.every(Boolean) && differs('spec.clusterIP')) {
    yield cause('Invalid', 'spec.clusterIPs[0]', 'may not change once set');
  }
  if (kind.group === 'rbac.authorization.k8s.io' && differs('roleRef'))
    yield cause('Invalid', 'roleRef', 'cannot change roleRef');
  if ((id === 'secrets' || id === 'configmaps') && valueAt(old, 'immutable')) {
    for (const path of changed('immutable data binaryData'))
      yield cause('Forbidden', path, 'field is immutable when `immutable` is set');
  }
}
