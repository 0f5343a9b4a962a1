import type { Frozen, KubeObject } from '@keelson/kube';

/** Every edge leads from a type to a later one, so the graph has no cycle. `Reachability` depends on that. */
export const VERTEX_TYPES = [
  // Stands for an object that a Seed may delete, as long as that object is no vertex itself.
  'Cleanup',
  'Secret',
  'InternalSecret',
  'WorkloadIdentity',
  'ConfigMap',
  'Lease',
  'CloudProfile',
  'NamespacedCloudProfile',
  'ExposureClass',
  'ShootState',
  'ClusterRoleBinding',
  'ControllerRegistration',
  'ControllerDeployment',
  'ControllerInstallation',
  'CertificateSigningRequest',
  'Bastion',
  'Project',
  'Namespace',
  'SecretBinding',
  'CredentialsBinding',
  'ServiceAccount',
  'ManagedSeed',
  'Gardenlet',
  'BackupBucket',
  'BackupEntry',
  'Shoot',
  'Seed',
] as const;

export type VertexType = (typeof VERTEX_TYPES)[number];

/** Names an object, which need not exist. */
export interface Vertex {
  readonly type: VertexType;
  /** Empty for a cluster-scoped kind. */
  readonly namespace: string;
  readonly name: string;
}

export interface VertexEdges extends Vertex {
  readonly incoming: readonly Vertex[];
  readonly outgoing: readonly Vertex[];
}

/** The neighbours that one object gives itself. A field that is not set yields `undefined`, which makes no edge. */
export interface Edges {
  readonly from?: readonly (Vertex | undefined)[];
  readonly to?: readonly (Vertex | undefined)[];
}

export const vertexOf = ({ kind, metadata }: Frozen<KubeObject>): Vertex => ({
  type: kind as VertexType,
  namespace: metadata.namespace ?? '',
  name: metadata.name,
});

export const clusterVertex = (type: VertexType, name: string | undefined): Vertex | undefined =>
  name ? { type, namespace: '', name } : undefined;

export const vertexIn = (
  namespace: string | undefined,
  type: VertexType,
  name: string | undefined,
): Vertex | undefined => (namespace && name ? { type, namespace, name } : undefined);

export const formatVertex = ({ type, namespace, name }: Vertex): string =>
  namespace ? `${type}:${namespace}/${name}` : `${type}:${name}`;

const compare = (a: string, b: string): number => (a < b ? -1 : Number(a > b));

export const compareVertices = (a: Vertex, b: Vertex): number =>
  compare(a.type, b.type) || compare(a.namespace, b.namespace) || compare(a.name, b.name);
