/** Every edge leads from a type to a later one, so the graph has no cycle. `Reachability` depends on that. */
export const VERTEX_TYPES = [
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
