// One pure function for each kind, from an object to the edges that it declares.
import type { Frozen } from '@keelson/kube';
import type { CertificateSigningRequest, ServiceAccount } from '@keelson/kube/kinds';
import type * as garden from '../../kinds/index.js';
import { BOOTSTRAP_ACCOUNT_PREFIX, bootstrapObjects, seedNamespace } from './names.js';
import { requestedSeed } from './signing-request.js';
import { clusterVertex, vertexIn, type Edges, type Vertex, type VertexType } from './vertex.js';

type Neighbour = Vertex | undefined;
type Reference = Frozen<Partial<garden.CredentialsRef>> | undefined;

const GENERATED_SECRETS = ['kubeconfig', 'ca-cluster', 'ssh-keypair', 'ssh-keypair.old', 'monitoring'];
const CREDENTIALS = new Map<string, VertexType>([
  ['v1 Secret', 'Secret'],
  ['core.gardener.cloud/v1beta1 InternalSecret', 'InternalSecret'],
  ['security.gardener.cloud/v1alpha1 WorkloadIdentity', 'WorkloadIdentity'],
]);

const seed = (name: string | undefined): Neighbour => clusterVertex('Seed', name);
const secret = (ref: Reference, home?: string): Neighbour => vertexIn(ref?.namespace || home, 'Secret', ref?.name);

function credentials(ref: Reference, home?: string): Neighbour {
  const type = ref && CREDENTIALS.get(`${ref.apiVersion} ${ref.kind}`);
  return type && vertexIn(ref?.namespace || home, type, ref?.name);
}

const credentialsOf = (holder: Frozen<garden.WithCredentials> | undefined): Neighbour[] => [
  secret(holder?.secretRef),
  credentials(holder?.credentialsRef),
];

export const seedEdges = ({ metadata: { name, uid }, spec }: Frozen<garden.Seed>): Edges => ({
  from: [
    clusterVertex('Namespace', seedNamespace(name)),
    vertexIn('kube-system', 'ConfigMap', 'cluster-identity'),
    vertexIn('gardener-system-seed-lease', 'Lease', name),
    // A gardenlet ends its Seed's deletion only once it is told that this bucket is not found.
    clusterVertex('BackupBucket', uid),
    secret(spec?.secretRef),
    ...[spec?.backup, spec?.dns?.provider, spec?.dns?.internal, ...(spec?.dns?.defaults ?? [])].flatMap(credentialsOf),
  ],
});

export function shootEdges({ metadata: { namespace, name }, spec, status }: Frozen<garden.Shoot>): Edges {
  const local = (type: VertexType, named: string | undefined): Neighbour => vertexIn(namespace, type, named);
  const profile = spec?.cloudProfile;
  return {
    from: [
      clusterVertex('Namespace', namespace),
      clusterVertex('CloudProfile', spec?.cloudProfileName),
      profile?.kind === 'NamespacedCloudProfile'
        ? local(profile.kind, profile.name)
        : clusterVertex('CloudProfile', profile?.name),
      clusterVertex('ExposureClass', spec?.exposureClassName),
      local('SecretBinding', spec?.secretBindingName),
      local('CredentialsBinding', spec?.credentialsBindingName),
      local('ConfigMap', spec?.kubernetes?.kubeAPIServer?.auditConfig?.auditPolicy?.configMapRef?.name),
      local('ShootState', name),
      ...GENERATED_SECRETS.map((suffix) => local('Secret', `${name}.${suffix}`)),
      ...(spec?.dns?.providers ?? []).flatMap(({ secretName, credentialsRef }) => [
        local('Secret', secretName),
        // This reference has no namespace, and a Shoot's author must not reach beyond their own by adding one.
        credentials(credentialsRef && { ...credentialsRef, namespace }),
      ]),
      ...(spec?.resources ?? []).map(({ resourceRef: ref }) =>
        ref?.apiVersion === 'v1' && (ref.kind === 'Secret' || ref.kind === 'ConfigMap')
          ? local(ref.kind, ref.name)
          : undefined,
      ),
    ],
    to: [seed(spec?.seedName), seed(status?.seedName)],
  };
}

export const secretBindingEdges = ({ metadata, secretRef }: Frozen<garden.SecretBinding>): Edges => ({
  from: [secret(secretRef, metadata.namespace)],
});

export const credentialsBindingEdges = ({ metadata, credentialsRef }: Frozen<garden.CredentialsBinding>): Edges => ({
  from: [credentials(credentialsRef, metadata.namespace)],
});

export const projectEdges = ({ spec }: Frozen<garden.Project>): Edges => ({
  to: [clusterVertex('Namespace', spec?.namespace)],
});

export const backupBucketEdges = ({ spec, status }: Frozen<garden.BackupBucket>): Edges => ({
  from: [...credentialsOf(spec), secret(status?.generatedSecretRef)],
  to: [seed(spec?.seedName)],
});

export const backupEntryEdges = ({ metadata, spec, status }: Frozen<garden.BackupEntry>): Edges => ({
  from: [clusterVertex('BackupBucket', spec?.bucketName)],
  to: [
    seed(spec?.seedName),
    seed(status?.seedName),
    vertexIn(metadata.namespace, 'Shoot', metadata.ownerReferences?.find(({ kind }) => kind === 'Shoot')?.name),
  ],
});

export const bastionEdges = ({ spec }: Frozen<garden.Bastion>): Edges => ({ to: [seed(spec?.seedName)] });

export const controllerInstallationEdges = ({ spec }: Frozen<garden.ControllerInstallation>): Edges => ({
  from: [
    clusterVertex('ControllerRegistration', spec?.registrationRef?.name),
    clusterVertex('ControllerDeployment', spec?.deploymentRef?.name),
  ],
  to: [seed(spec?.seedRef?.name)],
});

/** `needsCertificate` says that the Seed of the same name is missing, or that its certificate has expired. */
export function managedSeedEdges({ metadata, spec }: Frozen<garden.ManagedSeed>, needsCertificate: boolean): Edges {
  const to = [vertexIn(metadata.namespace, 'Shoot', spec?.shoot?.name)];
  const template = spec?.gardenlet?.config?.seedConfig;
  if (!template) return { to };
  const from = [secret(template.spec?.secretRef), ...credentialsOf(template.spec?.backup)];
  if (needsCertificate || metadata.annotations?.['gardener.cloud/operation'] === 'renew-kubeconfig') {
    const { token, account, binding } = bootstrapObjects(metadata.namespace ?? '', metadata.name);
    if (spec?.gardenlet?.bootstrap === 'BootstrapToken') from.push(token);
    if (spec?.gardenlet?.bootstrap === 'ServiceAccount') from.push(account, binding);
  }
  return { from, to };
}

export const serviceAccountEdges = ({ metadata, secrets }: Frozen<ServiceAccount>): Edges =>
  metadata.name.startsWith(BOOTSTRAP_ACCOUNT_PREFIX)
    ? { from: (secrets ?? []).map(({ name }) => vertexIn(metadata.namespace, 'Secret', name)) }
    : {};

export const signingRequestEdges = ({ spec }: Frozen<CertificateSigningRequest>): Edges => ({
  to: [seed(requestedSeed(spec?.request, spec?.usages))],
});
