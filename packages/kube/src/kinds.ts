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

/** Kubernetes' type Container, as the API server sends it. */
export interface Container extends Wire<models.V1Container> {}
/** Kubernetes' type EnvVar, as the API server sends it. */
export interface EnvVar extends Wire<models.V1EnvVar> {}
/** Kubernetes' type PodSpec, as the API server sends it. */
export interface PodSpec extends Wire<models.V1PodSpec> {}
/** Kubernetes' type PodTemplateSpec, as the API server sends it. */
export interface PodTemplateSpec extends Wire<models.V1PodTemplateSpec> {}
/** Kubernetes' type ResourceRequirements, as the API server sends it. */
export interface ResourceRequirements extends Wire<models.V1ResourceRequirements> {}
/** Kubernetes' type Volume, as the API server sends it. */
export interface Volume extends Wire<models.V1Volume> {}
/** Kubernetes' type VolumeMount, as the API server sends it. */
export interface VolumeMount extends Wire<models.V1VolumeMount> {}

/** An object of the kind ConfigMap in `v1`, as the API server sends it. */
export interface ConfigMap extends Builtin<models.V1ConfigMap, 'v1', 'ConfigMap'> {}
/** Names the kind ConfigMap to an informer, a client or a reconciler. */
export const ConfigMap: Kind<ConfigMap> = builtin('v1', 'ConfigMap', 'namespaced');

/** An object of the kind Secret in `v1`, as the API server sends it. */
export interface Secret extends Builtin<models.V1Secret, 'v1', 'Secret'> {}
/** Names the kind Secret to an informer, a client or a reconciler. */
export const Secret: Kind<Secret> = builtin('v1', 'Secret', 'namespaced');

/** An object of the kind ServiceAccount in `v1`, as the API server sends it. */
export interface ServiceAccount extends Builtin<models.V1ServiceAccount, 'v1', 'ServiceAccount'> {}
/** Names the kind ServiceAccount to an informer, a client or a reconciler. */
export const ServiceAccount: Kind<ServiceAccount> = builtin('v1', 'ServiceAccount', 'namespaced');

/** An object of the kind Namespace in `v1`, as the API server sends it. */
export interface Namespace extends Builtin<models.V1Namespace, 'v1', 'Namespace'> {}
/** Names the kind Namespace to an informer, a client or a reconciler. */
export const Namespace: Kind<Namespace> = builtin('v1', 'Namespace', 'status');

/** An object of the kind Node in `v1`, as the API server sends it. */
export interface Node extends Builtin<models.V1Node, 'v1', 'Node'> {}
/** Names the kind Node to an informer, a client or a reconciler. */
export const Node: Kind<Node> = builtin('v1', 'Node', 'status');

/** An object of the kind Pod in `v1`, as the API server sends it. */
export interface Pod extends Builtin<models.V1Pod, 'v1', 'Pod'> {}
/** Names the kind Pod to an informer, a client or a reconciler. */
export const Pod: Kind<Pod> = builtin('v1', 'Pod', 'namespaced', 'status');

/** An object of the kind Service in `v1`, as the API server sends it. */
export interface Service extends Builtin<models.V1Service, 'v1', 'Service'> {}
/** Names the kind Service to an informer, a client or a reconciler. */
export const Service: Kind<Service> = builtin('v1', 'Service', 'namespaced', 'status');

/** An object of the kind PersistentVolume in `v1`, as the API server sends it. */
export interface PersistentVolume extends Builtin<models.V1PersistentVolume, 'v1', 'PersistentVolume'> {}
/** Names the kind PersistentVolume to an informer, a client or a reconciler. */
export const PersistentVolume: Kind<PersistentVolume> = builtin('v1', 'PersistentVolume', 'status');

/** An object of the kind PersistentVolumeClaim in `v1`, as the API server sends it. */
export interface PersistentVolumeClaim extends Builtin<models.V1PersistentVolumeClaim, 'v1', 'PersistentVolumeClaim'> {}
/** Names the kind PersistentVolumeClaim to an informer, a client or a reconciler. */
export const PersistentVolumeClaim: Kind<PersistentVolumeClaim> = builtin(
  'v1',
  'PersistentVolumeClaim',
  'namespaced',
  'status',
);

/** An object of the kind ResourceQuota in `v1`, as the API server sends it. */
export interface ResourceQuota extends Builtin<models.V1ResourceQuota, 'v1', 'ResourceQuota'> {}
/** Names the kind ResourceQuota to an informer, a client or a reconciler. */
export const ResourceQuota: Kind<ResourceQuota> = builtin('v1', 'ResourceQuota', 'namespaced', 'status');

/** An object of the kind LimitRange in `v1`, as the API server sends it. */
export interface LimitRange extends Builtin<models.V1LimitRange, 'v1', 'LimitRange'> {}
/** Names the kind LimitRange to an informer, a client or a reconciler. */
export const LimitRange: Kind<LimitRange> = builtin('v1', 'LimitRange', 'namespaced');

/** An object of the kind Event in `v1`, as the API server sends it. */
export interface Event extends Builtin<models.CoreV1Event, 'v1', 'Event'> {}
/** Names the kind Event to an informer, a client or a reconciler. */
export const Event: Kind<Event> = builtin('v1', 'Event', 'namespaced');

/** An object of the kind Deployment in `apps/v1`, as the API server sends it. */
export interface Deployment extends Builtin<models.V1Deployment, 'apps/v1', 'Deployment'> {}
/** Names the kind Deployment to an informer, a client or a reconciler. */
export const Deployment: Kind<Deployment> = builtin('apps/v1', 'Deployment', 'namespaced', 'status');

/** An object of the kind StatefulSet in `apps/v1`, as the API server sends it. */
export interface StatefulSet extends Builtin<models.V1StatefulSet, 'apps/v1', 'StatefulSet'> {}
/** Names the kind StatefulSet to an informer, a client or a reconciler. */
export const StatefulSet: Kind<StatefulSet> = builtin('apps/v1', 'StatefulSet', 'namespaced', 'status');

/** An object of the kind DaemonSet in `apps/v1`, as the API server sends it. */
export interface DaemonSet extends Builtin<models.V1DaemonSet, 'apps/v1', 'DaemonSet'> {}
/** Names the kind DaemonSet to an informer, a client or a reconciler. */
export const DaemonSet: Kind<DaemonSet> = builtin('apps/v1', 'DaemonSet', 'namespaced', 'status');

/** An object of the kind ReplicaSet in `apps/v1`, as the API server sends it. */
export interface ReplicaSet extends Builtin<models.V1ReplicaSet, 'apps/v1', 'ReplicaSet'> {}
/** Names the kind ReplicaSet to an informer, a client or a reconciler. */
export const ReplicaSet: Kind<ReplicaSet> = builtin('apps/v1', 'ReplicaSet', 'namespaced', 'status');

/** An object of the kind Job in `batch/v1`, as the API server sends it. */
export interface Job extends Builtin<models.V1Job, 'batch/v1', 'Job'> {}
/** Names the kind Job to an informer, a client or a reconciler. */
export const Job: Kind<Job> = builtin('batch/v1', 'Job', 'namespaced', 'status');

/** An object of the kind CronJob in `batch/v1`, as the API server sends it. */
export interface CronJob extends Builtin<models.V1CronJob, 'batch/v1', 'CronJob'> {}
/** Names the kind CronJob to an informer, a client or a reconciler. */
export const CronJob: Kind<CronJob> = builtin('batch/v1', 'CronJob', 'namespaced', 'status');

/** An object of the kind HorizontalPodAutoscaler in `autoscaling/v2`, as the API server sends it. */
export interface HorizontalPodAutoscaler extends Builtin<
  models.V2HorizontalPodAutoscaler,
  'autoscaling/v2',
  'HorizontalPodAutoscaler'
> {}
/** Names the kind HorizontalPodAutoscaler to an informer, a client or a reconciler. */
export const HorizontalPodAutoscaler: Kind<HorizontalPodAutoscaler> = builtin(
  'autoscaling/v2',
  'HorizontalPodAutoscaler',
  'namespaced',
  'status',
);

/** An object of the kind PodDisruptionBudget in `policy/v1`, as the API server sends it. */
export interface PodDisruptionBudget extends Builtin<
  models.V1PodDisruptionBudget,
  'policy/v1',
  'PodDisruptionBudget'
> {}
/** Names the kind PodDisruptionBudget to an informer, a client or a reconciler. */
export const PodDisruptionBudget: Kind<PodDisruptionBudget> = builtin(
  'policy/v1',
  'PodDisruptionBudget',
  'namespaced',
  'status',
);

/** An object of the kind Ingress in `networking.k8s.io/v1`, as the API server sends it. */
export interface Ingress extends Builtin<models.V1Ingress, 'networking.k8s.io/v1', 'Ingress'> {}
/** Names the kind Ingress to an informer, a client or a reconciler. */
export const Ingress: Kind<Ingress> = builtin('networking.k8s.io/v1', 'Ingress', 'namespaced', 'status');

/** An object of the kind IngressClass in `networking.k8s.io/v1`, as the API server sends it. */
export interface IngressClass extends Builtin<models.V1IngressClass, 'networking.k8s.io/v1', 'IngressClass'> {}
/** Names the kind IngressClass to an informer, a client or a reconciler. */
export const IngressClass: Kind<IngressClass> = builtin('networking.k8s.io/v1', 'IngressClass');

/** An object of the kind NetworkPolicy in `networking.k8s.io/v1`, as the API server sends it. */
export interface NetworkPolicy extends Builtin<models.V1NetworkPolicy, 'networking.k8s.io/v1', 'NetworkPolicy'> {}
/** Names the kind NetworkPolicy to an informer, a client or a reconciler. */
export const NetworkPolicy: Kind<NetworkPolicy> = builtin('networking.k8s.io/v1', 'NetworkPolicy', 'namespaced');

/** An object of the kind EndpointSlice in `discovery.k8s.io/v1`, as the API server sends it. */
export interface EndpointSlice extends Builtin<models.V1EndpointSlice, 'discovery.k8s.io/v1', 'EndpointSlice'> {}
/** Names the kind EndpointSlice to an informer, a client or a reconciler. */
export const EndpointSlice: Kind<EndpointSlice> = builtin('discovery.k8s.io/v1', 'EndpointSlice', 'namespaced');

/** An object of the kind StorageClass in `storage.k8s.io/v1`, as the API server sends it. */
export interface StorageClass extends Builtin<models.V1StorageClass, 'storage.k8s.io/v1', 'StorageClass'> {}
/** Names the kind StorageClass to an informer, a client or a reconciler. */
export const StorageClass: Kind<StorageClass> = builtin('storage.k8s.io/v1', 'StorageClass');

/** An object of the kind PriorityClass in `scheduling.k8s.io/v1`, as the API server sends it. */
export interface PriorityClass extends Builtin<models.V1PriorityClass, 'scheduling.k8s.io/v1', 'PriorityClass'> {}
/** Names the kind PriorityClass to an informer, a client or a reconciler. */
export const PriorityClass: Kind<PriorityClass> = builtin('scheduling.k8s.io/v1', 'PriorityClass');

/** An object of the kind Lease in `coordination.k8s.io/v1`, as the API server sends it. */
export interface Lease extends Builtin<models.V1Lease, 'coordination.k8s.io/v1', 'Lease'> {}
/** Names the kind Lease to an informer, a client or a reconciler. */
export const Lease: Kind<Lease> = builtin('coordination.k8s.io/v1', 'Lease', 'namespaced');

/** An object of the kind Role in `rbac.authorization.k8s.io/v1`, as the API server sends it. */
export interface Role extends Builtin<models.V1Role, 'rbac.authorization.k8s.io/v1', 'Role'> {}
/** Names the kind Role to an informer, a client or a reconciler. */
export const Role: Kind<Role> = builtin('rbac.authorization.k8s.io/v1', 'Role', 'namespaced');

/** An object of the kind RoleBinding in `rbac.authorization.k8s.io/v1`, as the API server sends it. */
export interface RoleBinding extends Builtin<models.V1RoleBinding, 'rbac.authorization.k8s.io/v1', 'RoleBinding'> {}
/** Names the kind RoleBinding to an informer, a client or a reconciler. */
export const RoleBinding: Kind<RoleBinding> = builtin('rbac.authorization.k8s.io/v1', 'RoleBinding', 'namespaced');

/** An object of the kind ClusterRole in `rbac.authorization.k8s.io/v1`, as the API server sends it. */
export interface ClusterRole extends Builtin<models.V1ClusterRole, 'rbac.authorization.k8s.io/v1', 'ClusterRole'> {}
/** Names the kind ClusterRole to an informer, a client or a reconciler. */
export const ClusterRole: Kind<ClusterRole> = builtin('rbac.authorization.k8s.io/v1', 'ClusterRole');

/** An object of the kind ClusterRoleBinding in `rbac.authorization.k8s.io/v1`, as the API server sends it. */
export interface ClusterRoleBinding extends Builtin<
  models.V1ClusterRoleBinding,
  'rbac.authorization.k8s.io/v1',
  'ClusterRoleBinding'
> {}
/** Names the kind ClusterRoleBinding to an informer, a client or a reconciler. */
export const ClusterRoleBinding: Kind<ClusterRoleBinding> = builtin(
  'rbac.authorization.k8s.io/v1',
  'ClusterRoleBinding',
);

/** An object of the kind SubjectAccessReview in `authorization.k8s.io/v1`, as the API server sends it. */
export interface SubjectAccessReview extends Builtin<
  models.V1SubjectAccessReview,
  'authorization.k8s.io/v1',
  'SubjectAccessReview'
> {}
/** Names the kind SubjectAccessReview to an informer, a client or a reconciler. */
export const SubjectAccessReview: Kind<SubjectAccessReview> = builtin('authorization.k8s.io/v1', 'SubjectAccessReview');

/** An object of the kind CertificateSigningRequest in `certificates.k8s.io/v1`, as the API server sends it. */
export interface CertificateSigningRequest extends Builtin<
  models.V1CertificateSigningRequest,
  'certificates.k8s.io/v1',
  'CertificateSigningRequest'
> {}
/** Names the kind CertificateSigningRequest to an informer, a client or a reconciler. */
export const CertificateSigningRequest: Kind<CertificateSigningRequest> = builtin(
  'certificates.k8s.io/v1',
  'CertificateSigningRequest',
  'status',
);

/** An object of the kind MutatingWebhookConfiguration in `admissionregistration.k8s.io/v1`, as the API server sends it. */
export interface MutatingWebhookConfiguration extends Builtin<
  models.V1MutatingWebhookConfiguration,
  'admissionregistration.k8s.io/v1',
  'MutatingWebhookConfiguration'
> {}
/** Names the kind MutatingWebhookConfiguration to an informer, a client or a reconciler. */
export const MutatingWebhookConfiguration: Kind<MutatingWebhookConfiguration> = builtin(
  'admissionregistration.k8s.io/v1',
  'MutatingWebhookConfiguration',
);

/** An object of the kind ValidatingWebhookConfiguration in `admissionregistration.k8s.io/v1`, as the API server sends it. */
export interface ValidatingWebhookConfiguration extends Builtin<
  models.V1ValidatingWebhookConfiguration,
  'admissionregistration.k8s.io/v1',
  'ValidatingWebhookConfiguration'
> {}
/** Names the kind ValidatingWebhookConfiguration to an informer, a client or a reconciler. */
export const ValidatingWebhookConfiguration: Kind<ValidatingWebhookConfiguration> = builtin(
  'admissionregistration.k8s.io/v1',
  'ValidatingWebhookConfiguration',
);

/** An object of the kind CustomResourceDefinition in `apiextensions.k8s.io/v1`, as the API server sends it. */
export interface CustomResourceDefinition extends Builtin<
  models.V1CustomResourceDefinition,
  'apiextensions.k8s.io/v1',
  'CustomResourceDefinition'
> {}
/** Names the kind CustomResourceDefinition to an informer, a client or a reconciler. */
export const CustomResourceDefinition: Kind<CustomResourceDefinition> = builtin(
  'apiextensions.k8s.io/v1',
  'CustomResourceDefinition',
  'status',
);
