import type { Stored } from './types.js';

/** Where the real server treats kinds differently. */
export interface KindStrategy {
  /** The part whose change raises the generation. Without it, the kind has none. */
  readonly generation?: ((object: Stored) => unknown) | undefined;
  /** An update must name a resourceVersion. */
  readonly needsVersion: boolean;
  readonly createsOnUpdate: boolean;
  /** A delete is answered with the object, not a Status. */
  readonly returnsDeleted: boolean;
  /** A finalizer of one's own must have a domain. */
  readonly qualifiesFinalizers: boolean;
  readonly names: 'subdomain' | 'label' | 'path';
  /** What a field selector may name, beside name and namespace. */
  readonly selectable: readonly string[];
}

export const partOf = (object: Stored | undefined, key: string): unknown =>
  (object as Readonly<Record<string, unknown>> | undefined)?.[key];

const content = (object: Stored): unknown => ({ ...object, apiVersion: undefined, metadata: undefined });
const spec = (object: Stored): unknown => partOf(object, 'spec');
const webhooks = (object: Stored): unknown => partOf(object, 'webhooks');

const GENERATIONS: Readonly<Record<string, KindStrategy['generation']>> = {
  Deployment: (object) => [spec(object), object.metadata.annotations],
  EndpointSlice: (object) => [content(object), object.metadata.labels],
  MutatingWebhookConfiguration: webhooks,
  ValidatingWebhookConfiguration: webhooks,
  PriorityClass: () => undefined,
  Pod: spec,
  StatefulSet: spec,
  DaemonSet: spec,
  ReplicaSet: spec,
  Job: spec,
  CronJob: spec,
  PodDisruptionBudget: spec,
  Ingress: spec,
  IngressClass: spec,
  NetworkPolicy: spec,
  CustomResourceDefinition: spec,
};

const SELECTABLE: Readonly<Record<string, string>> = {
  Secret: 'type',
  Namespace: 'status.phase',
  Node: 'spec.unschedulable',
  Service: 'spec.clusterIP spec.type',
  Job: 'status.successful',
  CertificateSigningRequest: 'spec.signerName',
  Pod:
    'spec.nodeName spec.restartPolicy spec.schedulerName spec.serviceAccountName spec.hostNetwork status.phase ' +
    'status.podIP status.nominatedNodeName',
  Event:
    'involvedObject.kind involvedObject.namespace involvedObject.name involvedObject.uid involvedObject.apiVersion ' +
    'involvedObject.resourceVersion involvedObject.fieldPath reason reportingComponent source type',
};

export function builtinTraits(kind: string): KindStrategy {
  const isRbac = /^(Cluster)?Role(Binding)?$/.test(kind);
  return {
    generation: GENERATIONS[kind],
    needsVersion: /^(Lease|PodDisruptionBudget|CustomResourceDefinition|\w+WebhookConfiguration)$/.test(kind),
    qualifiesFinalizers: !/^(Event|Lease|PodDisruptionBudget|CustomResourceDefinition|\w+WebhookConfiguration)$/.test(
      kind,
    ),
    createsOnUpdate: isRbac || /^(Lease|Event|Service|LimitRange)$/.test(kind),
    returnsDeleted: /^(Pod|Service|ServiceAccount|PersistentVolume(Claim)?|ResourceQuota|StorageClass)$/.test(kind),
    names: /^(Namespace|Service)$/.test(kind)
      ? 'label'
      : isRbac || /^(Event|CertificateSigningRequest|PodDisruptionBudget)$/.test(kind)
        ? 'path'
        : 'subdomain',
    selectable: SELECTABLE[kind]?.split(' ') ?? [],
  };
}

export function customTraits(selectable: readonly string[]): KindStrategy {
  return {
    generation: content,
    needsVersion: true,
    createsOnUpdate: false,
    returnsDeleted: false,
    qualifiesFinalizers: false,
    names: 'subdomain',
    selectable,
  };
}

/** Where a kind keeps what its `scale` subresource shows, as a CRD says it. */
export interface ScalePaths {
  readonly specReplicasPath: string;
  readonly statusReplicasPath: string;
  readonly labelSelectorPath?: string;
}

export const WORKLOAD_SCALE: ScalePaths = {
  specReplicasPath: '.spec.replicas',
  statusReplicasPath: '.status.replicas',
  labelSelectorPath: '.spec.selector',
};
