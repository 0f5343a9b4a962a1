// One pure function for each kind, from an object to the edges that it declares.
import type { Frozen, KubeObject } from '@keelson/kube';
import type { CertificateSigningRequest, ServiceAccount } from '@keelson/kube/kinds';
import type * as garden from '../../kinds/index.js';
import * as names from './names.js';
import { requestedCluster } from './signing-request.js';
import { clusterVertex, vertexIn, type Edges, type Vertex, type VertexType } from './vertex.js';

type Neighbour = Vertex | undefined;
type Reference = Frozen<Partial<garden.CredentialsRef>> | undefined;

/** What some edges depend on besides their own object. */
export interface Surroundings {
  /** Of the client certificate of the Seed with this name. */
  certificate(seed: string): 'unregistered' | 'expired' | 'valid';
  projectOf(namespace: string): string | undefined;
}

const { GARDEN_NAMESPACE } = names;
const API_VERSIONS: Partial<Record<VertexType, string>> = {
  Secret: 'v1',
  ConfigMap: 'v1',
  InternalSecret: 'core.gardener.cloud/v1beta1',
  WorkloadIdentity: 'security.gardener.cloud/v1alpha1',
};
const CREDENTIALS: readonly VertexType[] = ['Secret', 'WorkloadIdentity'];
/** What a gardenlet makes for each Shoot, by the end of its name. */
const GENERATED: readonly (readonly [VertexType, string])[] = [
  ['Secret', 'ca-cluster'],
  ['Secret', 'ssh-keypair'],
  ['Secret', 'ssh-keypair.old'],
  ['Secret', 'monitoring'],
  ['InternalSecret', 'ca-client'],
  ['ConfigMap', 'ca-cluster'],
  ['ConfigMap', 'ca-kubelet'],
];

const seed = (name: string | undefined): Neighbour => clusterVertex('Seed', name);
const shoot = (ref: Reference): Neighbour => vertexIn(ref?.namespace, 'Shoot', ref?.name);

/** The namespace is given apart, since a reference that should have none must not reach further by having one. */
function referred(namespace: string | undefined, ref: Reference, types: readonly VertexType[]): Neighbour {
  const type = types.find((one) => one === ref?.kind && API_VERSIONS[one] === ref.apiVersion);
  return type && vertexIn(namespace, type, ref?.name);
}

const credentialsOf = (holder: Frozen<garden.WithCredentials> | undefined): Neighbour =>
  referred(holder?.credentialsRef?.namespace, holder?.credentialsRef, CREDENTIALS);

const resourcesIn = (namespace: string | undefined, resources: Frozen<garden.NamedResource[]> = []): Neighbour[] =>
  resources.map(({ resourceRef }) => referred(namespace, resourceRef, [...CREDENTIALS, 'ConfigMap']));

const registrySecretsIn = (namespace: string | undefined, helm: Frozen<garden.HelmSource> | undefined): Neighbour[] =>
  [helm?.ociRepository?.pullSecretRef, helm?.ociRepository?.caBundleSecretRef].map((ref) =>
    vertexIn(namespace, 'Secret', ref?.name),
  );

export function seedEdges({ metadata: { name, uid }, spec }: Frozen<garden.Seed>): Edges {
  const bucket = clusterVertex('BackupBucket', uid);
  return {
    from: [
      clusterVertex('Namespace', names.seedNamespace(name)),
      vertexIn('kube-system', 'ConfigMap', 'cluster-identity'),
      vertexIn('gardener-system-seed-lease', 'Lease', name),
      // A gardenlet ends its Seed's deletion only once it is told that this bucket is not found.
      bucket && names.cleanupOf(bucket),
      ...[spec?.backup, spec?.dns?.provider, spec?.dns?.internal, ...(spec?.dns?.defaults ?? [])].map(credentialsOf),
      ...resourcesIn(GARDEN_NAMESPACE, spec?.resources),
    ],
  };
}

function cloudProfileOf({ metadata, spec }: Frozen<garden.Shoot>): Neighbour {
  const { kind, name } = spec?.cloudProfile ?? { name: spec?.cloudProfileName };
  if (kind === 'NamespacedCloudProfile') return vertexIn(metadata.namespace, kind, name);
  return !kind || kind === 'CloudProfile' ? clusterVertex('CloudProfile', name) : undefined;
}

function issuerSecretOf(
  { metadata: { namespace = '', uid, annotations } }: Frozen<garden.Shoot>,
  around: Surroundings,
): Neighbour {
  const project = annotations?.[names.ISSUER_ANNOTATION] === 'managed' ? around.projectOf(namespace) : undefined;
  return project && uid ? vertexIn(names.ISSUER_NAMESPACE, 'Secret', `${project}--${uid}`) : undefined;
}

export function shootEdges(object: Frozen<garden.Shoot>, around: Surroundings): Edges {
  const {
    metadata: { namespace, name, uid },
    spec,
    status,
  } = object;
  const local = (type: VertexType, named: string | undefined): Neighbour => vertexIn(namespace, type, named);
  const { auditConfig, structuredAuthentication, structuredAuthorization } = spec?.kubernetes?.kubeAPIServer ?? {};
  return {
    from: [
      clusterVertex('Namespace', namespace),
      cloudProfileOf(object),
      clusterVertex('ExposureClass', spec?.exposureClassName),
      local('SecretBinding', spec?.secretBindingName),
      local('CredentialsBinding', spec?.credentialsBindingName),
      local('ConfigMap', auditConfig?.auditPolicy?.configMapRef?.name),
      local('ConfigMap', structuredAuthentication?.configMapName),
      local('ConfigMap', structuredAuthorization?.configMapName),
      ...(structuredAuthorization?.kubeconfigs ?? []).map(({ secretName }) => local('Secret', secretName)),
      local('ShootState', name),
      ...GENERATED.map(([type, suffix]) => local(type, `${name}.${suffix}`)),
      ...(spec?.dns?.providers ?? []).map(({ credentialsRef }) => referred(namespace, credentialsRef, CREDENTIALS)),
      ...resourcesIn(namespace, spec?.resources),
      issuerSecretOf(object, around),
      // The deletion of every Shoot deletes that Secret, whether or not it ever had one.
      uid ? names.issuerCleanup(uid) : undefined,
    ],
    to: [seed(spec?.seedName), seed(status?.seedName)],
  };
}

export const secretBindingEdges = ({ metadata, secretRef }: Frozen<garden.SecretBinding>): Edges => ({
  from: [vertexIn(secretRef?.namespace || metadata.namespace, 'Secret', secretRef?.name)],
});

export const credentialsBindingEdges = ({
  metadata,
  credentialsRef: ref,
}: Frozen<garden.CredentialsBinding>): Edges => ({
  from: [referred(ref?.namespace || metadata.namespace, ref, [...CREDENTIALS, 'InternalSecret'])],
});

export const projectEdges = ({ spec }: Frozen<garden.Project>): Edges => ({
  to: [clusterVertex('Namespace', spec?.namespace)],
});

export const backupBucketEdges = ({ spec, status }: Frozen<garden.BackupBucket>): Edges => ({
  from: [
    credentialsOf(spec),
    vertexIn(status?.generatedSecretRef?.namespace, 'Secret', status?.generatedSecretRef?.name),
  ],
  to: [seed(spec?.seedName), shoot(spec?.shootRef)],
});

export function backupEntryEdges({ metadata, spec, status }: Frozen<garden.BackupEntry>): Edges {
  const { namespace = '', name, ownerReferences } = metadata;
  return {
    from: [
      clusterVertex('BackupBucket', spec?.bucketName),
      // It stands for a moving Shoot's earlier backups. Each attempt to restore deletes it, and fails on any error but NotFound.
      names.cleanupOf({ type: 'BackupEntry', namespace, name: `source-${name}` }),
    ],
    to: [
      seed(spec?.seedName),
      seed(status?.seedName),
      vertexIn(namespace, 'Shoot', ownerReferences?.find(({ kind }) => kind === 'Shoot')?.name),
    ],
  };
}

export const bastionEdges = ({ spec }: Frozen<garden.Bastion>): Edges => ({ to: [seed(spec?.seedName)] });

export const controllerInstallationEdges = ({ spec }: Frozen<garden.ControllerInstallation>): Edges => ({
  from: [
    clusterVertex('ControllerRegistration', spec?.registrationRef?.name),
    clusterVertex('ControllerDeployment', spec?.deploymentRef?.name),
  ],
  to: [seed(spec?.seedRef?.name), shoot(spec?.shootRef)],
});

export function controllerDeploymentEdges({ helm, resources = [] }: Frozen<garden.ControllerDeployment>): Edges {
  if (!helm?.ociRepository) return {};
  const named = resources.map(({ resourceRef: ref }) =>
    ref?.kind === 'Secret' || ref?.kind === 'ConfigMap' ? vertexIn(GARDEN_NAMESPACE, ref.kind, ref.name) : undefined,
  );
  return { from: [...registrySecretsIn(GARDEN_NAMESPACE, helm), ...named] };
}

const asksForRenewal = ({ metadata }: Frozen<KubeObject>): boolean =>
  metadata.annotations?.[names.OPERATION_ANNOTATION] === 'renew-kubeconfig';

/** Gardener takes ManagedSeeds and Gardenlets from one namespace only. */
const seedNamedLike = ({ metadata }: Frozen<KubeObject>): Neighbour =>
  metadata.namespace === GARDEN_NAMESPACE ? seed(metadata.name) : undefined;

/** The edge from the Seed back to its ManagedSeed would close a cycle, so `GardenGraph` follows it by itself. */
export function managedSeedEdges(object: Frozen<garden.ManagedSeed>, around: Surroundings): Edges {
  const {
    metadata: { namespace = '', name },
    spec,
  } = object;
  const { config, bootstrap } = spec?.gardenlet ?? {};
  const template = config?.seedConfig?.spec;
  const from = [credentialsOf(template?.backup), ...resourcesIn(GARDEN_NAMESPACE, template?.resources)];
  if (config && (around.certificate(name) !== 'valid' || asksForRenewal(object))) {
    const { token, account, binding } = names.bootstrapObjects(namespace, name);
    if (bootstrap === 'BootstrapToken') from.push(token);
    if (bootstrap === 'ServiceAccount') from.push(account, binding);
  }
  return { from, to: [vertexIn(namespace, 'Shoot', spec?.shoot?.name), seedNamedLike(object)] };
}

export function gardenletEdges(object: Frozen<garden.Gardenlet>, around: Surroundings): Edges {
  const {
    metadata: { namespace = '', name },
    spec,
  } = object;
  if (name.startsWith('self-hosted-shoot-')) return {};
  const certificate = around.certificate(name);
  const bootstraps = certificate === 'expired' || (certificate === 'valid' && asksForRenewal(object));
  const from = [
    credentialsOf(spec?.config?.seedConfig?.spec?.backup),
    bootstraps ? names.bootstrapObjects(namespace, name).token : undefined,
    ...registrySecretsIn(namespace, spec?.deployment?.helm),
  ];
  return { from: spec?.config ? from : [], to: [seedNamedLike(object)] };
}

export const serviceAccountEdges = ({ metadata, secrets }: Frozen<ServiceAccount>): Edges =>
  metadata.name.startsWith(names.BOOTSTRAP_ACCOUNT_PREFIX)
    ? { from: (secrets ?? []).map(({ name }) => vertexIn(metadata.namespace, 'Secret', name)) }
    : {};

export function signingRequestEdges({ spec }: Frozen<CertificateSigningRequest>): Edges {
  const cluster = requestedCluster(spec?.request, spec?.usages);
  // A gardenlet deletes the token that it asked for its certificate with, which an operator may have made.
  const token = cluster && names.after('system:bootstrap:', spec?.username);
  return { from: token ? [names.cleanupOf(names.bootstrapToken(token))] : [], to: [cluster] };
}
