// Written by `npm run generate:schemas` from the OpenAPI document of Kubernetes. Do not edit.
import type * as models from '@kubernetes/client-node';
import { z } from 'zod';
import { IntOrString, Quantity, TemplateMetadata, type Schema } from '../kubernetes-values.js';

/** Kubernetes' `NodeSelectorRequirement`. */
export const NodeSelectorRequirement: Schema<models.V1NodeSelectorRequirement> = z.object({
  key: z.string(),
  operator: z.string(),
  values: z.array(z.string()).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
});

/** Kubernetes' `NodeSelectorTerm`. */
export const NodeSelectorTerm: Schema<models.V1NodeSelectorTerm> = z.object({
  matchExpressions: z.array(NodeSelectorRequirement).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  matchFields: z.array(NodeSelectorRequirement).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
}).meta({ 'x-kubernetes-map-type': 'atomic' });

/** Kubernetes' `PreferredSchedulingTerm`. */
export const PreferredSchedulingTerm: Schema<models.V1PreferredSchedulingTerm> = z.object({
  preference: NodeSelectorTerm,
  weight: z.int32(),
});

/** Kubernetes' `NodeSelector`. */
export const NodeSelector: Schema<models.V1NodeSelector> = z.object({
  nodeSelectorTerms: z.array(NodeSelectorTerm).meta({ 'x-kubernetes-list-type': 'atomic' }),
}).meta({ 'x-kubernetes-map-type': 'atomic' });

/** Kubernetes' `NodeAffinity`. */
export const NodeAffinity: Schema<models.V1NodeAffinity> = z.object({
  preferredDuringSchedulingIgnoredDuringExecution: z.array(PreferredSchedulingTerm).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  requiredDuringSchedulingIgnoredDuringExecution: NodeSelector.optional(),
});

/** Kubernetes' `LabelSelectorRequirement`. */
export const LabelSelectorRequirement: Schema<models.V1LabelSelectorRequirement> = z.object({
  key: z.string(),
  operator: z.string(),
  values: z.array(z.string()).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
});

/** Kubernetes' `LabelSelector`. */
export const LabelSelector: Schema<models.V1LabelSelector> = z.object({
  matchExpressions: z.array(LabelSelectorRequirement).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  matchLabels: z.record(z.string(), z.string()).optional(),
}).meta({ 'x-kubernetes-map-type': 'atomic' });

/** Kubernetes' `PodAffinityTerm`. */
export const PodAffinityTerm: Schema<models.V1PodAffinityTerm> = z.object({
  labelSelector: LabelSelector.optional(),
  matchLabelKeys: z.array(z.string()).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  mismatchLabelKeys: z.array(z.string()).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  namespaceSelector: LabelSelector.optional(),
  namespaces: z.array(z.string()).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  topologyKey: z.string(),
});

/** Kubernetes' `WeightedPodAffinityTerm`. */
export const WeightedPodAffinityTerm: Schema<models.V1WeightedPodAffinityTerm> = z.object({
  podAffinityTerm: PodAffinityTerm,
  weight: z.int32(),
});

/** Kubernetes' `PodAffinity`. */
export const PodAffinity: Schema<models.V1PodAffinity> = z.object({
  preferredDuringSchedulingIgnoredDuringExecution: z.array(WeightedPodAffinityTerm).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  requiredDuringSchedulingIgnoredDuringExecution: z.array(PodAffinityTerm).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
});

/** Kubernetes' `PodAntiAffinity`. */
export const PodAntiAffinity: Schema<models.V1PodAntiAffinity> = z.object({
  preferredDuringSchedulingIgnoredDuringExecution: z.array(WeightedPodAffinityTerm).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  requiredDuringSchedulingIgnoredDuringExecution: z.array(PodAffinityTerm).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
});

/** Kubernetes' `Affinity`. */
export const Affinity: Schema<models.V1Affinity> = z.object({
  nodeAffinity: NodeAffinity.optional(),
  podAffinity: PodAffinity.optional(),
  podAntiAffinity: PodAntiAffinity.optional(),
});

/** Kubernetes' `ConfigMapKeySelector`. */
export const ConfigMapKeySelector: Schema<models.V1ConfigMapKeySelector> = z.object({
  key: z.string(),
  name: z.string().optional(),
  optional: z.boolean().optional(),
}).meta({ 'x-kubernetes-map-type': 'atomic' });

/** Kubernetes' `ObjectFieldSelector`. */
export const ObjectFieldSelector: Schema<models.V1ObjectFieldSelector> = z.object({
  apiVersion: z.string().optional(),
  fieldPath: z.string(),
}).meta({ 'x-kubernetes-map-type': 'atomic' });

/** Kubernetes' `FileKeySelector`. */
export const FileKeySelector: Schema<models.V1FileKeySelector> = z.object({
  key: z.string(),
  optional: z.boolean().optional(),
  path: z.string(),
  volumeName: z.string(),
}).meta({ 'x-kubernetes-map-type': 'atomic' });

/** Kubernetes' `ResourceFieldSelector`. */
export const ResourceFieldSelector: Schema<models.V1ResourceFieldSelector> = z.object({
  containerName: z.string().optional(),
  divisor: Quantity.optional(),
  resource: z.string(),
}).meta({ 'x-kubernetes-map-type': 'atomic' });

/** Kubernetes' `SecretKeySelector`. */
export const SecretKeySelector: Schema<models.V1SecretKeySelector> = z.object({
  key: z.string(),
  name: z.string().optional(),
  optional: z.boolean().optional(),
}).meta({ 'x-kubernetes-map-type': 'atomic' });

/** Kubernetes' `EnvVarSource`. */
export const EnvVarSource: Schema<models.V1EnvVarSource> = z.object({
  configMapKeyRef: ConfigMapKeySelector.optional(),
  fieldRef: ObjectFieldSelector.optional(),
  fileKeyRef: FileKeySelector.optional(),
  resourceFieldRef: ResourceFieldSelector.optional(),
  secretKeyRef: SecretKeySelector.optional(),
});

/** Kubernetes' `EnvVar`. */
export const EnvVar: Schema<models.V1EnvVar> = z.object({
  name: z.string(),
  value: z.string().optional(),
  valueFrom: EnvVarSource.optional(),
});

/** Kubernetes' `ConfigMapEnvSource`. */
export const ConfigMapEnvSource: Schema<models.V1ConfigMapEnvSource> = z.object({
  name: z.string().optional(),
  optional: z.boolean().optional(),
});

/** Kubernetes' `SecretEnvSource`. */
export const SecretEnvSource: Schema<models.V1SecretEnvSource> = z.object({
  name: z.string().optional(),
  optional: z.boolean().optional(),
});

/** Kubernetes' `EnvFromSource`. */
export const EnvFromSource: Schema<models.V1EnvFromSource> = z.object({
  configMapRef: ConfigMapEnvSource.optional(),
  prefix: z.string().optional(),
  secretRef: SecretEnvSource.optional(),
});

/** Kubernetes' `ExecAction`. */
export const ExecAction: Schema<models.V1ExecAction> = z.object({
  command: z.array(z.string()).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
});

/** Kubernetes' `HTTPHeader`. */
export const HTTPHeader: Schema<models.V1HTTPHeader> = z.object({
  name: z.string(),
  value: z.string(),
});

/** Kubernetes' `HTTPGetAction`. */
export const HTTPGetAction: Schema<models.V1HTTPGetAction> = z.object({
  host: z.string().optional(),
  httpHeaders: z.array(HTTPHeader).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  path: z.string().optional(),
  port: IntOrString,
  scheme: z.string().optional(),
});

/** Kubernetes' `SleepAction`. */
export const SleepAction: Schema<models.V1SleepAction> = z.object({
  seconds: z.int(),
});

/** Kubernetes' `TCPSocketAction`. */
export const TCPSocketAction: Schema<models.V1TCPSocketAction> = z.object({
  host: z.string().optional(),
  port: IntOrString,
});

/** Kubernetes' `LifecycleHandler`. */
export const LifecycleHandler: Schema<models.V1LifecycleHandler> = z.object({
  exec: ExecAction.optional(),
  httpGet: HTTPGetAction.optional(),
  sleep: SleepAction.optional(),
  tcpSocket: TCPSocketAction.optional(),
});

/** Kubernetes' `Lifecycle`. */
export const Lifecycle: Schema<models.V1Lifecycle> = z.object({
  postStart: LifecycleHandler.optional(),
  preStop: LifecycleHandler.optional(),
  stopSignal: z.string().optional(),
});

/** Kubernetes' `GRPCAction`. */
export const GRPCAction: Schema<models.V1GRPCAction> = z.object({
  port: z.int32(),
  service: z.string().optional(),
});

/** Kubernetes' `Probe`. */
export const Probe: Schema<models.V1Probe> = z.object({
  exec: ExecAction.optional(),
  failureThreshold: z.int32().optional(),
  grpc: GRPCAction.optional(),
  httpGet: HTTPGetAction.optional(),
  initialDelaySeconds: z.int32().optional(),
  periodSeconds: z.int32().optional(),
  successThreshold: z.int32().optional(),
  tcpSocket: TCPSocketAction.optional(),
  terminationGracePeriodSeconds: z.int().optional(),
  timeoutSeconds: z.int32().optional(),
});

/** Kubernetes' `ContainerPort`. */
export const ContainerPort: Schema<models.V1ContainerPort> = z.object({
  containerPort: z.int32(),
  hostIP: z.string().optional(),
  hostPort: z.int32().optional(),
  name: z.string().optional(),
  protocol: z.string().default('TCP'),
});

/** Kubernetes' `ContainerResizePolicy`. */
export const ContainerResizePolicy: Schema<models.V1ContainerResizePolicy> = z.object({
  resourceName: z.string(),
  restartPolicy: z.string(),
});

/** Kubernetes' `ResourceClaim`. */
export const ResourceClaim: Schema<models.CoreV1ResourceClaim> = z.object({
  name: z.string(),
  request: z.string().optional(),
});

/** Kubernetes' `ResourceRequirements`. */
export const ResourceRequirements: Schema<models.V1ResourceRequirements> = z.object({
  claims: z.array(ResourceClaim).meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] }).optional(),
  limits: z.record(z.string(), Quantity).optional(),
  requests: z.record(z.string(), Quantity).optional(),
});

/** Kubernetes' `ContainerRestartRuleOnExitCodes`. */
export const ContainerRestartRuleOnExitCodes: Schema<models.V1ContainerRestartRuleOnExitCodes> = z.object({
  operator: z.string(),
  values: z.array(z.int32()).meta({ 'x-kubernetes-list-type': 'set' }).optional(),
});

/** Kubernetes' `ContainerRestartRule`. */
export const ContainerRestartRule: Schema<models.V1ContainerRestartRule> = z.object({
  action: z.string(),
  exitCodes: ContainerRestartRuleOnExitCodes.optional(),
});

/** Kubernetes' `AppArmorProfile`. */
export const AppArmorProfile: Schema<models.V1AppArmorProfile> = z.object({
  localhostProfile: z.string().optional(),
  type: z.string(),
});

/** Kubernetes' `Capabilities`. */
export const Capabilities: Schema<models.V1Capabilities> = z.object({
  add: z.array(z.string()).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  drop: z.array(z.string()).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
});

/** Kubernetes' `SELinuxOptions`. */
export const SELinuxOptions: Schema<models.V1SELinuxOptions> = z.object({
  level: z.string().optional(),
  role: z.string().optional(),
  type: z.string().optional(),
  user: z.string().optional(),
});

/** Kubernetes' `SeccompProfile`. */
export const SeccompProfile: Schema<models.V1SeccompProfile> = z.object({
  localhostProfile: z.string().optional(),
  type: z.string(),
});

/** Kubernetes' `WindowsSecurityContextOptions`. */
export const WindowsSecurityContextOptions: Schema<models.V1WindowsSecurityContextOptions> = z.object({
  gmsaCredentialSpec: z.string().optional(),
  gmsaCredentialSpecName: z.string().optional(),
  hostProcess: z.boolean().optional(),
  runAsUserName: z.string().optional(),
});

/** Kubernetes' `SecurityContext`. */
export const SecurityContext: Schema<models.V1SecurityContext> = z.object({
  allowPrivilegeEscalation: z.boolean().optional(),
  appArmorProfile: AppArmorProfile.optional(),
  capabilities: Capabilities.optional(),
  privileged: z.boolean().optional(),
  procMount: z.string().optional(),
  readOnlyRootFilesystem: z.boolean().optional(),
  runAsGroup: z.int().optional(),
  runAsNonRoot: z.boolean().optional(),
  runAsUser: z.int().optional(),
  seLinuxOptions: SELinuxOptions.optional(),
  seccompProfile: SeccompProfile.optional(),
  windowsOptions: WindowsSecurityContextOptions.optional(),
});

/** Kubernetes' `VolumeDevice`. */
export const VolumeDevice: Schema<models.V1VolumeDevice> = z.object({
  devicePath: z.string(),
  name: z.string(),
});

/** Kubernetes' `VolumeMount`. */
export const VolumeMount: Schema<models.V1VolumeMount> = z.object({
  mountPath: z.string(),
  mountPropagation: z.string().optional(),
  name: z.string(),
  readOnly: z.boolean().optional(),
  recursiveReadOnly: z.string().optional(),
  subPath: z.string().optional(),
  subPathExpr: z.string().optional(),
});

/** Kubernetes' `Container`. */
export const Container: Schema<models.V1Container> = z.object({
  args: z.array(z.string()).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  command: z.array(z.string()).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  env: z.array(EnvVar).meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] }).optional(),
  envFrom: z.array(EnvFromSource).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  image: z.string().optional(),
  imagePullPolicy: z.string().optional(),
  lifecycle: Lifecycle.optional(),
  livenessProbe: Probe.optional(),
  name: z.string(),
  ports: z.array(ContainerPort).meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['containerPort', 'protocol'] }).optional(),
  readinessProbe: Probe.optional(),
  resizePolicy: z.array(ContainerResizePolicy).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  resources: ResourceRequirements.optional(),
  restartPolicy: z.string().optional(),
  restartPolicyRules: z.array(ContainerRestartRule).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  securityContext: SecurityContext.optional(),
  startupProbe: Probe.optional(),
  stdin: z.boolean().optional(),
  stdinOnce: z.boolean().optional(),
  terminationMessagePath: z.string().optional(),
  terminationMessagePolicy: z.string().optional(),
  tty: z.boolean().optional(),
  volumeDevices: z.array(VolumeDevice).meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['devicePath'] }).optional(),
  volumeMounts: z.array(VolumeMount).meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['mountPath'] }).optional(),
  workingDir: z.string().optional(),
});

/** Kubernetes' `PodDNSConfigOption`. */
export const PodDNSConfigOption: Schema<models.V1PodDNSConfigOption> = z.object({
  name: z.string().optional(),
  value: z.string().optional(),
});

/** Kubernetes' `PodDNSConfig`. */
export const PodDNSConfig: Schema<models.V1PodDNSConfig> = z.object({
  nameservers: z.array(z.string()).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  options: z.array(PodDNSConfigOption).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  searches: z.array(z.string()).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
});

/** Kubernetes' `EphemeralContainer`. */
export const EphemeralContainer: Schema<models.V1EphemeralContainer> = z.object({
  args: z.array(z.string()).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  command: z.array(z.string()).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  env: z.array(EnvVar).meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] }).optional(),
  envFrom: z.array(EnvFromSource).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  image: z.string().optional(),
  imagePullPolicy: z.string().optional(),
  lifecycle: Lifecycle.optional(),
  livenessProbe: Probe.optional(),
  name: z.string(),
  ports: z.array(ContainerPort).meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['containerPort', 'protocol'] }).optional(),
  readinessProbe: Probe.optional(),
  resizePolicy: z.array(ContainerResizePolicy).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  resources: ResourceRequirements.optional(),
  restartPolicy: z.string().optional(),
  restartPolicyRules: z.array(ContainerRestartRule).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  securityContext: SecurityContext.optional(),
  startupProbe: Probe.optional(),
  stdin: z.boolean().optional(),
  stdinOnce: z.boolean().optional(),
  targetContainerName: z.string().optional(),
  terminationMessagePath: z.string().optional(),
  terminationMessagePolicy: z.string().optional(),
  tty: z.boolean().optional(),
  volumeDevices: z.array(VolumeDevice).meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['devicePath'] }).optional(),
  volumeMounts: z.array(VolumeMount).meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['mountPath'] }).optional(),
  workingDir: z.string().optional(),
});

/** Kubernetes' `HostAlias`. */
export const HostAlias: Schema<models.V1HostAlias> = z.object({
  hostnames: z.array(z.string()).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  ip: z.string(),
});

/** Kubernetes' `LocalObjectReference`. */
export const LocalObjectReference: Schema<models.V1LocalObjectReference> = z.object({
  name: z.string().default(''),
}).meta({ 'x-kubernetes-map-type': 'atomic' });

/** Kubernetes' `PodOS`. */
export const PodOS: Schema<models.V1PodOS> = z.object({
  name: z.string(),
});

/** Kubernetes' `PodReadinessGate`. */
export const PodReadinessGate: Schema<models.V1PodReadinessGate> = z.object({
  conditionType: z.string(),
});

/** Kubernetes' `PodResourceClaim`. */
export const PodResourceClaim: Schema<models.V1PodResourceClaim> = z.object({
  name: z.string(),
  resourceClaimName: z.string().optional(),
  resourceClaimTemplateName: z.string().optional(),
});

/** Kubernetes' `PodSchedulingGate`. */
export const PodSchedulingGate: Schema<models.V1PodSchedulingGate> = z.object({
  name: z.string(),
});

/** Kubernetes' `Sysctl`. */
export const Sysctl: Schema<models.V1Sysctl> = z.object({
  name: z.string(),
  value: z.string(),
});

/** Kubernetes' `PodSecurityContext`. */
export const PodSecurityContext: Schema<models.V1PodSecurityContext> = z.object({
  appArmorProfile: AppArmorProfile.optional(),
  fsGroup: z.int().optional(),
  fsGroupChangePolicy: z.string().optional(),
  runAsGroup: z.int().optional(),
  runAsNonRoot: z.boolean().optional(),
  runAsUser: z.int().optional(),
  seLinuxChangePolicy: z.string().optional(),
  seLinuxOptions: SELinuxOptions.optional(),
  seccompProfile: SeccompProfile.optional(),
  supplementalGroups: z.array(z.int()).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  supplementalGroupsPolicy: z.string().optional(),
  sysctls: z.array(Sysctl).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  windowsOptions: WindowsSecurityContextOptions.optional(),
});

/** Kubernetes' `Toleration`. */
export const Toleration: Schema<models.V1Toleration> = z.object({
  effect: z.string().optional(),
  key: z.string().optional(),
  operator: z.string().optional(),
  tolerationSeconds: z.int().optional(),
  value: z.string().optional(),
});

/** Kubernetes' `TopologySpreadConstraint`. */
export const TopologySpreadConstraint: Schema<models.V1TopologySpreadConstraint> = z.object({
  labelSelector: LabelSelector.optional(),
  matchLabelKeys: z.array(z.string()).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  maxSkew: z.int32(),
  minDomains: z.int32().optional(),
  nodeAffinityPolicy: z.string().optional(),
  nodeTaintsPolicy: z.string().optional(),
  topologyKey: z.string(),
  whenUnsatisfiable: z.string(),
});

/** Kubernetes' `AWSElasticBlockStoreVolumeSource`. */
export const AWSElasticBlockStoreVolumeSource: Schema<models.V1AWSElasticBlockStoreVolumeSource> = z.object({
  fsType: z.string().optional(),
  partition: z.int32().optional(),
  readOnly: z.boolean().optional(),
  volumeID: z.string(),
});

/** Kubernetes' `AzureDiskVolumeSource`. */
export const AzureDiskVolumeSource: Schema<models.V1AzureDiskVolumeSource> = z.object({
  cachingMode: z.string().optional(),
  diskName: z.string(),
  diskURI: z.string(),
  fsType: z.string().optional(),
  kind: z.string().optional(),
  readOnly: z.boolean().optional(),
});

/** Kubernetes' `AzureFileVolumeSource`. */
export const AzureFileVolumeSource: Schema<models.V1AzureFileVolumeSource> = z.object({
  readOnly: z.boolean().optional(),
  secretName: z.string(),
  shareName: z.string(),
});

/** Kubernetes' `CephFSVolumeSource`. */
export const CephFSVolumeSource: Schema<models.V1CephFSVolumeSource> = z.object({
  monitors: z.array(z.string()).meta({ 'x-kubernetes-list-type': 'atomic' }),
  path: z.string().optional(),
  readOnly: z.boolean().optional(),
  secretFile: z.string().optional(),
  secretRef: LocalObjectReference.optional(),
  user: z.string().optional(),
});

/** Kubernetes' `CinderVolumeSource`. */
export const CinderVolumeSource: Schema<models.V1CinderVolumeSource> = z.object({
  fsType: z.string().optional(),
  readOnly: z.boolean().optional(),
  secretRef: LocalObjectReference.optional(),
  volumeID: z.string(),
});

/** Kubernetes' `KeyToPath`. */
export const KeyToPath: Schema<models.V1KeyToPath> = z.object({
  key: z.string(),
  mode: z.int32().optional(),
  path: z.string(),
});

/** Kubernetes' `ConfigMapVolumeSource`. */
export const ConfigMapVolumeSource: Schema<models.V1ConfigMapVolumeSource> = z.object({
  defaultMode: z.int32().optional(),
  items: z.array(KeyToPath).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  name: z.string().optional(),
  optional: z.boolean().optional(),
});

/** Kubernetes' `CSIVolumeSource`. */
export const CSIVolumeSource: Schema<models.V1CSIVolumeSource> = z.object({
  driver: z.string(),
  fsType: z.string().optional(),
  nodePublishSecretRef: LocalObjectReference.optional(),
  readOnly: z.boolean().optional(),
  volumeAttributes: z.record(z.string(), z.string()).optional(),
});

/** Kubernetes' `DownwardAPIVolumeFile`. */
export const DownwardAPIVolumeFile: Schema<models.V1DownwardAPIVolumeFile> = z.object({
  fieldRef: ObjectFieldSelector.optional(),
  mode: z.int32().optional(),
  path: z.string(),
  resourceFieldRef: ResourceFieldSelector.optional(),
});

/** Kubernetes' `DownwardAPIVolumeSource`. */
export const DownwardAPIVolumeSource: Schema<models.V1DownwardAPIVolumeSource> = z.object({
  defaultMode: z.int32().optional(),
  items: z.array(DownwardAPIVolumeFile).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
});

/** Kubernetes' `EmptyDirVolumeSource`. */
export const EmptyDirVolumeSource: Schema<models.V1EmptyDirVolumeSource> = z.object({
  medium: z.string().optional(),
  sizeLimit: Quantity.optional(),
});

/** Kubernetes' `TypedLocalObjectReference`. */
export const TypedLocalObjectReference: Schema<models.V1TypedLocalObjectReference> = z.object({
  apiGroup: z.string().optional(),
  kind: z.string(),
  name: z.string(),
}).meta({ 'x-kubernetes-map-type': 'atomic' });

/** Kubernetes' `TypedObjectReference`. */
export const TypedObjectReference: Schema<models.V1TypedObjectReference> = z.object({
  apiGroup: z.string().optional(),
  kind: z.string(),
  name: z.string(),
  namespace: z.string().optional(),
});

/** Kubernetes' `VolumeResourceRequirements`. */
export const VolumeResourceRequirements: Schema<models.V1VolumeResourceRequirements> = z.object({
  limits: z.record(z.string(), Quantity).optional(),
  requests: z.record(z.string(), Quantity).optional(),
});

/** Kubernetes' `PersistentVolumeClaimSpec`. */
export const PersistentVolumeClaimSpec: Schema<models.V1PersistentVolumeClaimSpec> = z.object({
  accessModes: z.array(z.string()).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  dataSource: TypedLocalObjectReference.optional(),
  dataSourceRef: TypedObjectReference.optional(),
  resources: VolumeResourceRequirements.optional(),
  selector: LabelSelector.optional(),
  storageClassName: z.string().optional(),
  volumeAttributesClassName: z.string().optional(),
  volumeMode: z.string().optional(),
  volumeName: z.string().optional(),
});

/** Kubernetes' `PersistentVolumeClaimTemplate`. */
export const PersistentVolumeClaimTemplate: Schema<models.V1PersistentVolumeClaimTemplate> = z.object({
  metadata: TemplateMetadata.optional(),
  spec: PersistentVolumeClaimSpec,
});

/** Kubernetes' `EphemeralVolumeSource`. */
export const EphemeralVolumeSource: Schema<models.V1EphemeralVolumeSource> = z.object({
  volumeClaimTemplate: PersistentVolumeClaimTemplate.optional(),
});

/** Kubernetes' `FCVolumeSource`. */
export const FCVolumeSource: Schema<models.V1FCVolumeSource> = z.object({
  fsType: z.string().optional(),
  lun: z.int32().optional(),
  readOnly: z.boolean().optional(),
  targetWWNs: z.array(z.string()).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  wwids: z.array(z.string()).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
});

/** Kubernetes' `FlexVolumeSource`. */
export const FlexVolumeSource: Schema<models.V1FlexVolumeSource> = z.object({
  driver: z.string(),
  fsType: z.string().optional(),
  options: z.record(z.string(), z.string()).optional(),
  readOnly: z.boolean().optional(),
  secretRef: LocalObjectReference.optional(),
});

/** Kubernetes' `FlockerVolumeSource`. */
export const FlockerVolumeSource: Schema<models.V1FlockerVolumeSource> = z.object({
  datasetName: z.string().optional(),
  datasetUUID: z.string().optional(),
});

/** Kubernetes' `GCEPersistentDiskVolumeSource`. */
export const GCEPersistentDiskVolumeSource: Schema<models.V1GCEPersistentDiskVolumeSource> = z.object({
  fsType: z.string().optional(),
  partition: z.int32().optional(),
  pdName: z.string(),
  readOnly: z.boolean().optional(),
});

/** Kubernetes' `GitRepoVolumeSource`. */
export const GitRepoVolumeSource: Schema<models.V1GitRepoVolumeSource> = z.object({
  directory: z.string().optional(),
  repository: z.string(),
  revision: z.string().optional(),
});

/** Kubernetes' `GlusterfsVolumeSource`. */
export const GlusterfsVolumeSource: Schema<models.V1GlusterfsVolumeSource> = z.object({
  endpoints: z.string(),
  path: z.string(),
  readOnly: z.boolean().optional(),
});

/** Kubernetes' `HostPathVolumeSource`. */
export const HostPathVolumeSource: Schema<models.V1HostPathVolumeSource> = z.object({
  path: z.string(),
  type: z.string().optional(),
});

/** Kubernetes' `ImageVolumeSource`. */
export const ImageVolumeSource: Schema<models.V1ImageVolumeSource> = z.object({
  pullPolicy: z.string().optional(),
  reference: z.string().optional(),
});

/** Kubernetes' `ISCSIVolumeSource`. */
export const ISCSIVolumeSource: Schema<models.V1ISCSIVolumeSource> = z.object({
  chapAuthDiscovery: z.boolean().optional(),
  chapAuthSession: z.boolean().optional(),
  fsType: z.string().optional(),
  initiatorName: z.string().optional(),
  iqn: z.string(),
  iscsiInterface: z.string().optional(),
  lun: z.int32(),
  portals: z.array(z.string()).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  readOnly: z.boolean().optional(),
  secretRef: LocalObjectReference.optional(),
  targetPortal: z.string(),
});

/** Kubernetes' `NFSVolumeSource`. */
export const NFSVolumeSource: Schema<models.V1NFSVolumeSource> = z.object({
  path: z.string(),
  readOnly: z.boolean().optional(),
  server: z.string(),
});

/** Kubernetes' `PersistentVolumeClaimVolumeSource`. */
export const PersistentVolumeClaimVolumeSource: Schema<models.V1PersistentVolumeClaimVolumeSource> = z.object({
  claimName: z.string(),
  readOnly: z.boolean().optional(),
});

/** Kubernetes' `PhotonPersistentDiskVolumeSource`. */
export const PhotonPersistentDiskVolumeSource: Schema<models.V1PhotonPersistentDiskVolumeSource> = z.object({
  fsType: z.string().optional(),
  pdID: z.string(),
});

/** Kubernetes' `PortworxVolumeSource`. */
export const PortworxVolumeSource: Schema<models.V1PortworxVolumeSource> = z.object({
  fsType: z.string().optional(),
  readOnly: z.boolean().optional(),
  volumeID: z.string(),
});

/** Kubernetes' `ClusterTrustBundleProjection`. */
export const ClusterTrustBundleProjection: Schema<models.V1ClusterTrustBundleProjection> = z.object({
  labelSelector: LabelSelector.optional(),
  name: z.string().optional(),
  optional: z.boolean().optional(),
  path: z.string(),
  signerName: z.string().optional(),
});

/** Kubernetes' `ConfigMapProjection`. */
export const ConfigMapProjection: Schema<models.V1ConfigMapProjection> = z.object({
  items: z.array(KeyToPath).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  name: z.string().optional(),
  optional: z.boolean().optional(),
});

/** Kubernetes' `DownwardAPIProjection`. */
export const DownwardAPIProjection: Schema<models.V1DownwardAPIProjection> = z.object({
  items: z.array(DownwardAPIVolumeFile).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
});

/** Kubernetes' `PodCertificateProjection`. */
export const PodCertificateProjection: Schema<models.V1PodCertificateProjection> = z.object({
  certificateChainPath: z.string().optional(),
  credentialBundlePath: z.string().optional(),
  keyPath: z.string().optional(),
  keyType: z.string(),
  maxExpirationSeconds: z.int32().optional(),
  signerName: z.string(),
});

/** Kubernetes' `SecretProjection`. */
export const SecretProjection: Schema<models.V1SecretProjection> = z.object({
  items: z.array(KeyToPath).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  name: z.string().optional(),
  optional: z.boolean().optional(),
});

/** Kubernetes' `ServiceAccountTokenProjection`. */
export const ServiceAccountTokenProjection: Schema<models.V1ServiceAccountTokenProjection> = z.object({
  audience: z.string().optional(),
  expirationSeconds: z.int().optional(),
  path: z.string(),
});

/** Kubernetes' `VolumeProjection`. */
export const VolumeProjection: Schema<models.V1VolumeProjection> = z.object({
  clusterTrustBundle: ClusterTrustBundleProjection.optional(),
  configMap: ConfigMapProjection.optional(),
  downwardAPI: DownwardAPIProjection.optional(),
  podCertificate: PodCertificateProjection.optional(),
  secret: SecretProjection.optional(),
  serviceAccountToken: ServiceAccountTokenProjection.optional(),
});

/** Kubernetes' `ProjectedVolumeSource`. */
export const ProjectedVolumeSource: Schema<models.V1ProjectedVolumeSource> = z.object({
  defaultMode: z.int32().optional(),
  sources: z.array(VolumeProjection).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
});

/** Kubernetes' `QuobyteVolumeSource`. */
export const QuobyteVolumeSource: Schema<models.V1QuobyteVolumeSource> = z.object({
  group: z.string().optional(),
  readOnly: z.boolean().optional(),
  registry: z.string(),
  tenant: z.string().optional(),
  user: z.string().optional(),
  volume: z.string(),
});

/** Kubernetes' `RBDVolumeSource`. */
export const RBDVolumeSource: Schema<models.V1RBDVolumeSource> = z.object({
  fsType: z.string().optional(),
  image: z.string(),
  keyring: z.string().optional(),
  monitors: z.array(z.string()).meta({ 'x-kubernetes-list-type': 'atomic' }),
  pool: z.string().optional(),
  readOnly: z.boolean().optional(),
  secretRef: LocalObjectReference.optional(),
  user: z.string().optional(),
});

/** Kubernetes' `ScaleIOVolumeSource`. */
export const ScaleIOVolumeSource: Schema<models.V1ScaleIOVolumeSource> = z.object({
  fsType: z.string().optional(),
  gateway: z.string(),
  protectionDomain: z.string().optional(),
  readOnly: z.boolean().optional(),
  secretRef: LocalObjectReference,
  sslEnabled: z.boolean().optional(),
  storageMode: z.string().optional(),
  storagePool: z.string().optional(),
  system: z.string(),
  volumeName: z.string().optional(),
});

/** Kubernetes' `SecretVolumeSource`. */
export const SecretVolumeSource: Schema<models.V1SecretVolumeSource> = z.object({
  defaultMode: z.int32().optional(),
  items: z.array(KeyToPath).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  optional: z.boolean().optional(),
  secretName: z.string().optional(),
});

/** Kubernetes' `StorageOSVolumeSource`. */
export const StorageOSVolumeSource: Schema<models.V1StorageOSVolumeSource> = z.object({
  fsType: z.string().optional(),
  readOnly: z.boolean().optional(),
  secretRef: LocalObjectReference.optional(),
  volumeName: z.string().optional(),
  volumeNamespace: z.string().optional(),
});

/** Kubernetes' `VsphereVirtualDiskVolumeSource`. */
export const VsphereVirtualDiskVolumeSource: Schema<models.V1VsphereVirtualDiskVolumeSource> = z.object({
  fsType: z.string().optional(),
  storagePolicyID: z.string().optional(),
  storagePolicyName: z.string().optional(),
  volumePath: z.string(),
});

/** Kubernetes' `Volume`. */
export const Volume: Schema<models.V1Volume> = z.object({
  awsElasticBlockStore: AWSElasticBlockStoreVolumeSource.optional(),
  azureDisk: AzureDiskVolumeSource.optional(),
  azureFile: AzureFileVolumeSource.optional(),
  cephfs: CephFSVolumeSource.optional(),
  cinder: CinderVolumeSource.optional(),
  configMap: ConfigMapVolumeSource.optional(),
  csi: CSIVolumeSource.optional(),
  downwardAPI: DownwardAPIVolumeSource.optional(),
  emptyDir: EmptyDirVolumeSource.optional(),
  ephemeral: EphemeralVolumeSource.optional(),
  fc: FCVolumeSource.optional(),
  flexVolume: FlexVolumeSource.optional(),
  flocker: FlockerVolumeSource.optional(),
  gcePersistentDisk: GCEPersistentDiskVolumeSource.optional(),
  gitRepo: GitRepoVolumeSource.optional(),
  glusterfs: GlusterfsVolumeSource.optional(),
  hostPath: HostPathVolumeSource.optional(),
  image: ImageVolumeSource.optional(),
  iscsi: ISCSIVolumeSource.optional(),
  name: z.string(),
  nfs: NFSVolumeSource.optional(),
  persistentVolumeClaim: PersistentVolumeClaimVolumeSource.optional(),
  photonPersistentDisk: PhotonPersistentDiskVolumeSource.optional(),
  portworxVolume: PortworxVolumeSource.optional(),
  projected: ProjectedVolumeSource.optional(),
  quobyte: QuobyteVolumeSource.optional(),
  rbd: RBDVolumeSource.optional(),
  scaleIO: ScaleIOVolumeSource.optional(),
  secret: SecretVolumeSource.optional(),
  storageos: StorageOSVolumeSource.optional(),
  vsphereVolume: VsphereVirtualDiskVolumeSource.optional(),
});

/** Kubernetes' `PodSpec`. */
export const PodSpec: Schema<models.V1PodSpec> = z.object({
  activeDeadlineSeconds: z.int().optional(),
  affinity: Affinity.optional(),
  automountServiceAccountToken: z.boolean().optional(),
  containers: z.array(Container).meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] }),
  dnsConfig: PodDNSConfig.optional(),
  dnsPolicy: z.string().optional(),
  enableServiceLinks: z.boolean().optional(),
  ephemeralContainers: z.array(EphemeralContainer).meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] }).optional(),
  hostAliases: z.array(HostAlias).meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['ip'] }).optional(),
  hostIPC: z.boolean().optional(),
  hostNetwork: z.boolean().optional(),
  hostPID: z.boolean().optional(),
  hostUsers: z.boolean().optional(),
  hostname: z.string().optional(),
  hostnameOverride: z.string().optional(),
  imagePullSecrets: z.array(LocalObjectReference).meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] }).optional(),
  initContainers: z.array(Container).meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] }).optional(),
  nodeName: z.string().optional(),
  nodeSelector: z.record(z.string(), z.string()).meta({ 'x-kubernetes-map-type': 'atomic' }).optional(),
  os: PodOS.optional(),
  overhead: z.record(z.string(), Quantity).optional(),
  preemptionPolicy: z.string().optional(),
  priority: z.int32().optional(),
  priorityClassName: z.string().optional(),
  readinessGates: z.array(PodReadinessGate).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  resourceClaims: z.array(PodResourceClaim).meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] }).optional(),
  resources: ResourceRequirements.optional(),
  restartPolicy: z.string().optional(),
  runtimeClassName: z.string().optional(),
  schedulerName: z.string().optional(),
  schedulingGates: z.array(PodSchedulingGate).meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] }).optional(),
  securityContext: PodSecurityContext.optional(),
  serviceAccount: z.string().optional(),
  serviceAccountName: z.string().optional(),
  setHostnameAsFQDN: z.boolean().optional(),
  shareProcessNamespace: z.boolean().optional(),
  subdomain: z.string().optional(),
  terminationGracePeriodSeconds: z.int().optional(),
  tolerations: z.array(Toleration).meta({ 'x-kubernetes-list-type': 'atomic' }).optional(),
  topologySpreadConstraints: z.array(TopologySpreadConstraint).meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['topologyKey', 'whenUnsatisfiable'] }).optional(),
  volumes: z.array(Volume).meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] }).optional(),
});

/** Kubernetes' `PodTemplateSpec`. */
export const PodTemplateSpec: Schema<models.V1PodTemplateSpec> = z.object({
  metadata: TemplateMetadata.optional(),
  spec: PodSpec.optional(),
});

/** Kubernetes' `SecretReference`. */
export const SecretReference: Schema<models.V1SecretReference> = z.object({
  name: z.string().optional(),
  namespace: z.string().optional(),
}).meta({ 'x-kubernetes-map-type': 'atomic' });
