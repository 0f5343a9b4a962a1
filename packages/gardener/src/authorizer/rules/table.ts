// The rules of one release of Gardener, from its `pkg/admissioncontroller/webhook/auth/seed`. To follow another release,
// compare each row with the case for its resource there, and `../graph/edges.ts` with its `pkg/utils/graph`.
import { bootstrapObjects, GARDEN_NAMESPACE, seedNamespace } from '../graph/names.js';
import type { Vertex, VertexType } from '../graph/vertex.js';

export const GARDENER_VERSION = 'v1.149.3';

/** Allows some verbs on objects that their names tie to the caller, whether or not they exist, and on their subresources. */
export interface RuleException {
  readonly verbs: readonly string[] | 'all';
  /** Names the objects in the manual. */
  readonly description: string;
  covers(object: Pick<Vertex, 'namespace' | 'name'>, seed: string): boolean;
}

/** What a caller may do with one resource. */
export interface Access {
  /** Allowed on every object. */
  readonly always?: readonly string[];
  /** Allowed on every object, but only where Gardener's SeedRestriction webhook is deployed. */
  readonly restricted?: readonly string[];
  /** Allowed on a named object from which a path leads to the caller's Seed. */
  readonly related?: readonly string[];
  /** Allows a list or watch whose selector has this field equal to the Seed's name, or the Seed's own label. */
  readonly selector?: { readonly field: string } | 'label';
  /** The only one in which anything is allowed. */
  readonly namespace?: string;
  readonly subresources?: readonly string[];
  readonly exceptions?: readonly RuleException[];
}

export interface Rule extends Access {
  readonly groups: readonly string[];
  readonly resource: string;
  /** Absent if no verb depends on the object. */
  readonly type?: VertexType;
  /** What an extension may do, if that is not what a gardenlet may. */
  readonly extension?: Access;
}

export const READ: readonly string[] = ['get', 'list', 'watch'];
const WRITE = ['update', 'patch'];
const CREATE = ['create'];
const STATUS = ['status'];

const KUBERNETES = [''];
const CORE = ['core.gardener.cloud'];
const SECURITY = ['security.gardener.cloud'];
const SEED_MANAGEMENT = ['seedmanagement.gardener.cloud'];

const inSeedNamespace = (verbs: RuleException['verbs']): RuleException => ({
  verbs,
  description: 'all in namespace `seed-SEED`',
  covers: ({ namespace }, seed) => namespace === seedNamespace(seed),
});

const one = (
  verb: string,
  description: string,
  nameFor: (seed: string) => Pick<Vertex, 'namespace' | 'name'>,
): RuleException => ({
  verbs: [verb],
  description,
  covers: ({ namespace, name }, seed) => namespace === nameFor(seed).namespace && name === nameFor(seed).name,
});

const deleteBootstrap = (which: keyof ReturnType<typeof bootstrapObjects>, description: string): RuleException =>
  one('delete', description, (seed) => bootstrapObjects(GARDEN_NAMESPACE, seed)[which]);

const readRelated = (groups: readonly string[], resource: string, type: VertexType): Rule => ({
  groups,
  resource,
  type,
  related: READ,
});

const backups = { always: READ, restricted: CREATE, related: [...WRITE, 'delete'] };
const assigned = { related: [...READ, ...WRITE], subresources: STATUS };
const generated = { restricted: CREATE, related: [...READ, ...WRITE, 'delete'] };
const bootstrapping = { restricted: CREATE, related: ['get', ...WRITE], extension: { related: ['get'] } };

export const RULES: readonly Rule[] = [
  {
    groups: CORE,
    resource: 'backupbuckets',
    type: 'BackupBucket',
    ...backups,
    subresources: [...STATUS, 'finalizers'],
  },
  { groups: CORE, resource: 'backupentries', type: 'BackupEntry', ...backups, subresources: STATUS },
  {
    groups: ['operations.gardener.cloud'],
    resource: 'bastions',
    type: 'Bastion',
    ...assigned,
    restricted: CREATE,
    selector: { field: 'spec.seedName' },
  },
  {
    groups: ['certificates.k8s.io'],
    resource: 'certificatesigningrequests',
    type: 'CertificateSigningRequest',
    restricted: CREATE,
    related: READ,
    subresources: ['seedclient'],
    extension: { related: READ },
  },
  readRelated(CORE, 'cloudprofiles', 'CloudProfile'),
  {
    groups: ['rbac.authorization.k8s.io'],
    resource: 'clusterrolebindings',
    type: 'ClusterRoleBinding',
    ...bootstrapping,
    exceptions: [
      deleteBootstrap('binding', '`gardener.cloud:system:seed-bootstrapper:garden:gardenlet-bootstrap-SEED`'),
    ],
  },
  {
    groups: KUBERNETES,
    resource: 'configmaps',
    type: 'ConfigMap',
    ...generated,
    exceptions: [
      one('get', '`gardener-system-public/gardener-info`', () => ({
        namespace: 'gardener-system-public',
        name: 'gardener-info',
      })),
    ],
  },
  readRelated(CORE, 'controllerdeployments', 'ControllerDeployment'),
  {
    groups: CORE,
    resource: 'controllerinstallations',
    type: 'ControllerInstallation',
    ...assigned,
    selector: { field: 'spec.seedRef.name' },
  },
  { groups: CORE, resource: 'controllerregistrations', always: READ },
  readRelated(SECURITY, 'credentialsbindings', 'CredentialsBinding'),
  { groups: ['', 'events.k8s.io'], resource: 'events', always: ['create', 'patch'] },
  readRelated(CORE, 'exposureclasses', 'ExposureClass'),
  {
    groups: SEED_MANAGEMENT,
    resource: 'gardenlets',
    type: 'Gardenlet',
    ...assigned,
    restricted: CREATE,
    selector: { field: 'metadata.name' },
    namespace: GARDEN_NAMESPACE,
  },
  { groups: CORE, resource: 'internalsecrets', type: 'InternalSecret', ...generated },
  {
    groups: ['coordination.k8s.io'],
    resource: 'leases',
    type: 'Lease',
    restricted: CREATE,
    related: [...READ, ...WRITE],
    extension: { exceptions: [inSeedNamespace([...CREATE, ...READ, ...WRITE, 'delete', 'deletecollection'])] },
  },
  { groups: SEED_MANAGEMENT, resource: 'managedseeds', type: 'ManagedSeed', ...assigned, selector: 'label' },
  readRelated(CORE, 'namespacedcloudprofiles', 'NamespacedCloudProfile'),
  readRelated(KUBERNETES, 'namespaces', 'Namespace'),
  readRelated(CORE, 'projects', 'Project'),
  readRelated(CORE, 'secretbindings', 'SecretBinding'),
  {
    groups: KUBERNETES,
    resource: 'secrets',
    type: 'Secret',
    restricted: CREATE,
    related: ['get', ...WRITE, 'delete'],
    exceptions: [
      inSeedNamespace(READ),
      deleteBootstrap('token', 'the bootstrap token of `garden/SEED`, in `kube-system`'),
    ],
  },
  { groups: CORE, resource: 'seeds', type: 'Seed', ...generated, selector: 'label', subresources: STATUS },
  {
    groups: KUBERNETES,
    resource: 'serviceaccounts',
    type: 'ServiceAccount',
    ...bootstrapping,
    exceptions: [inSeedNamespace('all'), deleteBootstrap('account', '`garden/gardenlet-bootstrap-SEED`')],
  },
  {
    groups: CORE,
    resource: 'shoots',
    type: 'Shoot',
    ...assigned,
    selector: 'label',
    subresources: [...STATUS, 'finalizers'],
    exceptions: [
      one('get', '`garden/SEED`, which a self-hosted Seed runs on', (name) => ({ namespace: GARDEN_NAMESPACE, name })),
    ],
  },
  { groups: CORE, resource: 'shootstates', type: 'ShootState', ...generated },
  // A token is asked for by creating the subresource.
  {
    groups: SECURITY,
    resource: 'workloadidentities',
    type: 'WorkloadIdentity',
    related: [...CREATE, ...READ, 'patch'],
    subresources: ['token'],
  },
];
