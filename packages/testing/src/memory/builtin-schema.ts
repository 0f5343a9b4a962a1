import type { Schema } from './schema.js';

const ATOMIC: Schema = { 'x-kubernetes-map-type': 'atomic' };
const SET: Schema = { 'x-kubernetes-list-type': 'set' };
const keyed = (items: Schema, ...keys: string[]): Schema => ({
  'x-kubernetes-list-type': 'map',
  'x-kubernetes-list-map-keys': keys,
  items,
});

export const METADATA: Schema = {
  properties: { labels: {}, annotations: {}, finalizers: SET, ownerReferences: keyed(ATOMIC, 'uid') },
};

const ATOMIC_FIELDS =
  'selector labelSelector namespaceSelector objectSelector podSelector nodeSelector roleRef scopeSelector ' +
  'configMapKeyRef secretKeyRef fieldRef resourceFieldRef fileKeyRef secretRef nodePublishSecretRef dataSource';
const LISTS_BY_NAME =
  'containers initContainers ephemeralContainers env volumes resourceClaims claims schedulingGates webhooks ' +
  'matchConditions resourceClaimStatuses';

/** A schema that treats a field by its name, at any depth. */
function byName(special: (any: Schema) => Record<string, Schema>): Schema {
  const properties: Record<string, Schema> = {};
  const any: Schema = {
    properties,
    get otherFields() {
      return any;
    },
  };
  for (const name of ATOMIC_FIELDS.split(' ')) properties[name] = ATOMIC;
  for (const name of LISTS_BY_NAME.split(' ')) properties[name] = keyed(any, 'name');
  Object.assign(properties, {
    metadata: METADATA,
    conditions: keyed(any, 'type'),
    volumeMounts: keyed(any, 'mountPath'),
    volumeDevices: keyed(any, 'devicePath'),
    imagePullSecrets: keyed(ATOMIC, 'name'),
    hostAliases: keyed(any, 'ip'),
    topologySpreadConstraints: keyed(any, 'topologyKey', 'whenUnsatisfiable'),
    ...special(any),
  });
  return any;
}

const PORT: Schema = { properties: { protocol: { default: 'TCP' } } };
const struct = (any: Schema, fields: Record<string, Schema>): Schema => ({
  properties: { ...any.properties, ...fields },
  otherFields: any,
});

const PLAIN = byName(() => ({}));
const WORKLOAD = byName((any) => ({
  ports: keyed(PORT, 'containerPort', 'protocol'),
  envFrom: {},
  nodeAffinity: struct(any, { requiredDuringSchedulingIgnoredDuringExecution: ATOMIC }),
  podIPs: keyed(any, 'ip'),
  uncountedTerminatedPods: struct(any, { succeeded: SET, failed: SET }),
}));
const JOB = struct(WORKLOAD, { status: struct(WORKLOAD, { conditions: {} }) });

const SCHEMAS: Readonly<Record<string, Schema>> = {
  Pod: WORKLOAD,
  Deployment: WORKLOAD,
  StatefulSet: WORKLOAD,
  DaemonSet: WORKLOAD,
  ReplicaSet: WORKLOAD,
  CronJob: WORKLOAD,
  Job: JOB,
  Service: byName(() => ({ ports: keyed(PORT, 'port', 'protocol') })),
  ServiceAccount: byName(() => ({ secrets: keyed(ATOMIC, 'name'), imagePullSecrets: {} })),
  Node: byName((any) => ({ podCIDRs: SET, addresses: keyed(any, 'type') })),
  PersistentVolume: byName(() => ({
    controllerExpandSecretRef: ATOMIC,
    controllerPublishSecretRef: ATOMIC,
    nodeExpandSecretRef: ATOMIC,
    nodeStageSecretRef: ATOMIC,
    required: ATOMIC,
  })),
  Ingress: byName(() => ({ resource: ATOMIC, port: ATOMIC })),
  Event: byName(() => ({ involvedObject: ATOMIC, related: ATOMIC })),
};

/** How server-side apply merges a built-in kind. A test compares this with what a real server publishes. */
export const builtinSchema = (kind: string): Schema => SCHEMAS[kind] ?? PLAIN;
