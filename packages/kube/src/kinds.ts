import type * as models from '@kubernetes/client-node';
import { defineKind, parseApiVersion, type Kind } from './api/kind.js';
import type { KubeObject, ObjectMeta } from './api/object.js';

/** A client-node model as it travels: times are strings, and reserved words have no leading underscore. */
export type Wire<T> = T extends Date
  ? string
  : T extends readonly (infer Item)[]
    ? Wire<Item>[]
    : T extends object
      ? 'x_kubernetes_list_type' extends KnownKeys<T>
        ? JSONSchemaProps
        : { [K in keyof T as WireName<K>]: Wire<T[K]> }
      : T;

type KnownKeys<T> = string extends keyof T ? never : keyof T;

type WireName<K> = K extends `_${infer Word}` ? Word : K;

type Hyphenated<Name> = Name extends `${infer Head}_${infer Tail}` ? `${Head}-${Hyphenated<Tail>}` : Name;

type SchemaKeyword<K> = K extends 'ref' | 'schema' ? `$${K}` : Hyphenated<WireName<K>>;

type SchemaModel = Omit<models.V1JSONSchemaProps, 'items' | 'additionalProperties'>;

type SchemaKeywords = { [K in keyof SchemaModel as SchemaKeyword<K>]: Wire<SchemaModel[K]> };

/** The schema in a CustomResourceDefinition. client-node renames `$ref`, `$schema` and `x-kubernetes-*`, and this does not. */
export interface JSONSchemaProps extends SchemaKeywords {
  items?: JSONSchemaProps;
  additionalProperties?: JSONSchemaProps | boolean;
}

type Builtin<Model, ApiVersion extends string, Name extends string> = Wire<Omit<Model, keyof KubeObject>> & {
  apiVersion: ApiVersion;
  kind: Name;
  metadata: ObjectMeta;
};

function builtin<T extends KubeObject>(
  apiVersion: T['apiVersion'],
  kind: T['kind'],
  ...traits: ('namespaced' | 'status')[]
): Kind<T> {
  return defineKind<T>({
    ...parseApiVersion(apiVersion),
    kind,
    // English spelling holds for every kind in this file. A test compares them with discovery.
    plural: `${kind.toLowerCase().replace(/s$/, 'se').replace(/y$/, 'ie')}s`,
    namespaced: traits.includes('namespaced'),
    ...(traits.includes('status') && { status: { subresource: true } }),
  });
}

export interface Container extends Wire<models.V1Container> {}
export interface EnvVar extends Wire<models.V1EnvVar> {}
export interface PodSpec extends Wire<models.V1PodSpec> {}
export interface PodTemplateSpec extends Wire<models.V1PodTemplateSpec> {}
export interface ResourceRequirements extends Wire<models.V1ResourceRequirements> {}
export interface Volume extends Wire<models.V1Volume> {}
export interface VolumeMount extends Wire<models.V1VolumeMount> {}

export interface ConfigMap extends Builtin<models.V1ConfigMap, 'v1', 'ConfigMap'> {}
export const ConfigMap: Kind<ConfigMap> = builtin('v1', 'ConfigMap', 'namespaced');

export interface Secret extends Builtin<models.V1Secret, 'v1', 'Secret'> {}
export const Secret: Kind<Secret> = builtin('v1', 'Secret', 'namespaced');

export interface ServiceAccount extends Builtin<models.V1ServiceAccount, 'v1', 'ServiceAccount'> {}
export const ServiceAccount: Kind<ServiceAccount> = builtin('v1', 'ServiceAccount', 'namespaced');

export interface Namespace extends Builtin<models.V1Namespace, 'v1', 'Namespace'> {}
export const Namespace: Kind<Namespace> = builtin('v1', 'Namespace', 'status');

export interface Node extends Builtin<models.V1Node, 'v1', 'Node'> {}
export const Node: Kind<Node> = builtin('v1', 'Node', 'status');

export interface Pod extends Builtin<models.V1Pod, 'v1', 'Pod'> {}
export const Pod: Kind<Pod> = builtin('v1', 'Pod', 'namespaced', 'status');

export interface Service extends Builtin<models.V1Service, 'v1', 'Service'> {}
export const Service: Kind<Service> = builtin('v1', 'Service', 'namespaced', 'status');

export interface PersistentVolume extends Builtin<models.V1PersistentVolume, 'v1', 'PersistentVolume'> {}
export const PersistentVolume: Kind<PersistentVolume> = builtin('v1', 'PersistentVolume', 'status');

export interface PersistentVolumeClaim extends Builtin<models.V1PersistentVolumeClaim, 'v1', 'PersistentVolumeClaim'> {}
export const PersistentVolumeClaim: Kind<PersistentVolumeClaim> = builtin(
  'v1',
  'PersistentVolumeClaim',
  'namespaced',
  'status',
);

export interface ResourceQuota extends Builtin<models.V1ResourceQuota, 'v1', 'ResourceQuota'> {}
export const ResourceQuota: Kind<ResourceQuota> = builtin('v1', 'ResourceQuota', 'namespaced', 'status');

export interface LimitRange extends Builtin<models.V1LimitRange, 'v1', 'LimitRange'> {}
export const LimitRange: Kind<LimitRange> = builtin('v1', 'LimitRange', 'namespaced');

export interface Event extends Builtin<models.CoreV1Event, 'v1', 'Event'> {}
export const Event: Kind<Event> = builtin('v1', 'Event', 'namespaced');

export interface Deployment extends Builtin<models.V1Deployment, 'apps/v1', 'Deployment'> {}
export const Deployment: Kind<Deployment> = builtin('apps/v1', 'Deployment', 'namespaced', 'status');

export interface StatefulSet extends Builtin<models.V1StatefulSet, 'apps/v1', 'StatefulSet'> {}
export const StatefulSet: Kind<StatefulSet> = builtin('apps/v1', 'StatefulSet', 'namespaced', 'status');

export interface DaemonSet extends Builtin<models.V1DaemonSet, 'apps/v1', 'DaemonSet'> {}
export const DaemonSet: Kind<DaemonSet> = builtin('apps/v1', 'DaemonSet', 'namespaced', 'status');

export interface ReplicaSet extends Builtin<models.V1ReplicaSet, 'apps/v1', 'ReplicaSet'> {}
export const ReplicaSet: Kind<ReplicaSet> = builtin('apps/v1', 'ReplicaSet', 'namespaced', 'status');

export interface Job extends Builtin<models.V1Job, 'batch/v1', 'Job'> {}
export const Job: Kind<Job> = builtin('batch/v1', 'Job', 'namespaced', 'status');

export interface CronJob extends Builtin<models.V1CronJob, 'batch/v1', 'CronJob'> {}
export const CronJob: Kind<CronJob> = builtin('batch/v1', 'CronJob', 'namespaced', 'status');

export interface HorizontalPodAutoscaler extends Builtin<
  models.V2HorizontalPodAutoscaler,
  'autoscaling/v2',
  'HorizontalPodAutoscaler'
> {}
export const HorizontalPodAutoscaler: Kind<HorizontalPodAutoscaler> = builtin(
  'autoscaling/v2',
  'HorizontalPodAutoscaler',
  'namespaced',
  'status',
);

export interface PodDisruptionBudget extends Builtin<
  models.V1PodDisruptionBudget,
  'policy/v1',
  'PodDisruptionBudget'
> {}
export const PodDisruptionBudget: Kind<PodDisruptionBudget> = builtin(
  'policy/v1',
  'PodDisruptionBudget',
  'namespaced',
  'status',
);

export interface Ingress extends Builtin<models.V1Ingress, 'networking.k8s.io/v1', 'Ingress'> {}
export const Ingress: Kind<Ingress> = builtin('networking.k8s.io/v1', 'Ingress', 'namespaced', 'status');

export interface IngressClass extends Builtin<models.V1IngressClass, 'networking.k8s.io/v1', 'IngressClass'> {}
export const IngressClass: Kind<IngressClass> = builtin('networking.k8s.io/v1', 'IngressClass');

export interface NetworkPolicy extends Builtin<models.V1NetworkPolicy, 'networking.k8s.io/v1', 'NetworkPolicy'> {}
export const NetworkPolicy: Kind<NetworkPolicy> = builtin('networking.k8s.io/v1', 'NetworkPolicy', 'namespaced');

export interface EndpointSlice extends Builtin<models.V1EndpointSlice, 'discovery.k8s.io/v1', 'EndpointSlice'> {}
export const EndpointSlice: Kind<EndpointSlice> = builtin('discovery.k8s.io/v1', 'EndpointSlice', 'namespaced');

export interface StorageClass extends Builtin<models.V1StorageClass, 'storage.k8s.io/v1', 'StorageClass'> {}
export const StorageClass: Kind<StorageClass> = builtin('storage.k8s.io/v1', 'StorageClass');

export interface PriorityClass extends Builtin<models.V1PriorityClass, 'scheduling.k8s.io/v1', 'PriorityClass'> {}
export const PriorityClass: Kind<PriorityClass> = builtin('scheduling.k8s.io/v1', 'PriorityClass');

export interface Lease extends Builtin<models.V1Lease, 'coordination.k8s.io/v1', 'Lease'> {}
export const Lease: Kind<Lease> = builtin('coordination.k8s.io/v1', 'Lease', 'namespaced');

export interface Role extends Builtin<models.V1Role, 'rbac.authorization.k8s.io/v1', 'Role'> {}
export const Role: Kind<Role> = builtin('rbac.authorization.k8s.io/v1', 'Role', 'namespaced');

export interface RoleBinding extends Builtin<models.V1RoleBinding, 'rbac.authorization.k8s.io/v1', 'RoleBinding'> {}
export const RoleBinding: Kind<RoleBinding> = builtin('rbac.authorization.k8s.io/v1', 'RoleBinding', 'namespaced');

export interface ClusterRole extends Builtin<models.V1ClusterRole, 'rbac.authorization.k8s.io/v1', 'ClusterRole'> {}
export const ClusterRole: Kind<ClusterRole> = builtin('rbac.authorization.k8s.io/v1', 'ClusterRole');

export interface ClusterRoleBinding extends Builtin<
  models.V1ClusterRoleBinding,
  'rbac.authorization.k8s.io/v1',
  'ClusterRoleBinding'
> {}
export const ClusterRoleBinding: Kind<ClusterRoleBinding> = builtin(
  'rbac.authorization.k8s.io/v1',
  'ClusterRoleBinding',
);

export interface SubjectAccessReview extends Builtin<
  models.V1SubjectAccessReview,
  'authorization.k8s.io/v1',
  'SubjectAccessReview'
> {}
export const SubjectAccessReview: Kind<SubjectAccessReview> = builtin('authorization.k8s.io/v1', 'SubjectAccessReview');

export interface CertificateSigningRequest extends Builtin<
  models.V1CertificateSigningRequest,
  'certificates.k8s.io/v1',
  'CertificateSigningRequest'
> {}
export const CertificateSigningRequest: Kind<CertificateSigningRequest> = builtin(
  'certificates.k8s.io/v1',
  'CertificateSigningRequest',
  'status',
);

export interface MutatingWebhookConfiguration extends Builtin<
  models.V1MutatingWebhookConfiguration,
  'admissionregistration.k8s.io/v1',
  'MutatingWebhookConfiguration'
> {}
export const MutatingWebhookConfiguration: Kind<MutatingWebhookConfiguration> = builtin(
  'admissionregistration.k8s.io/v1',
  'MutatingWebhookConfiguration',
);

export interface ValidatingWebhookConfiguration extends Builtin<
  models.V1ValidatingWebhookConfiguration,
  'admissionregistration.k8s.io/v1',
  'ValidatingWebhookConfiguration'
> {}
export const ValidatingWebhookConfiguration: Kind<ValidatingWebhookConfiguration> = builtin(
  'admissionregistration.k8s.io/v1',
  'ValidatingWebhookConfiguration',
);

export interface CustomResourceDefinition extends Builtin<
  models.V1CustomResourceDefinition,
  'apiextensions.k8s.io/v1',
  'CustomResourceDefinition'
> {}
export const CustomResourceDefinition: Kind<CustomResourceDefinition> = builtin(
  'apiextensions.k8s.io/v1',
  'CustomResourceDefinition',
  'status',
);
