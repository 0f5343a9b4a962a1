import type { Frozen, Kind, KubeObject } from '@keelson/kube';
import { CertificateSigningRequest, Namespace, ServiceAccount } from '@keelson/kube/kinds';
import * as garden from '../../kinds/index.js';
import * as edges from './edges.js';
import { keepFields, type FieldMask } from './fields.js';
import { ISSUER_ANNOTATION, OPERATION_ANNOTATION, PROJECT_LABEL } from './names.js';
import type { Edges } from './vertex.js';

export interface WatchedKind {
  readonly kind: Kind;
  /** Whether a garden may lack the kind's API group. A missing kind only takes edges away. */
  readonly optional: boolean;
  /** Keeps the fields that `edges` reads. */
  trim(this: void, object: KubeObject): KubeObject;
  edges(this: void, object: Frozen<KubeObject>, around: edges.Surroundings): Edges;
}

function watch<T extends KubeObject>(
  kind: Kind<T>,
  edgesOf: (object: Frozen<T>, around: edges.Surroundings) => Edges,
  fields: Exclude<FieldMask<NoInfer<T>>, true>,
  { optional = false }: { optional?: boolean } = {},
): WatchedKind {
  const { metadata } = fields as { metadata?: object };
  const mask = { ...(fields as object), kind: true, metadata: { ...metadata, name: true, namespace: true } };
  return {
    kind,
    optional,
    trim: (object) => keepFields(object, mask) as KubeObject,
    edges: edgesOf as WatchedKind['edges'],
  };
}

const credentials = { credentialsRef: true } as const;
const named = { name: true } as const;
const resources = { resourceRef: true } as const;
const helm = { ociRepository: { pullSecretRef: named, caBundleSecretRef: named } } as const;
const config = { seedConfig: { spec: { backup: credentials, resources } } } as const;
const operation = { annotations: { [OPERATION_ANNOTATION]: true } } as const;

/** The kinds whose objects declare edges, or that others' edges depend on, by name. */
export const WATCHED: ReadonlyMap<string, WatchedKind> = new Map(
  [
    watch(garden.Seed, edges.seedEdges, {
      metadata: { uid: true },
      spec: {
        resources,
        backup: credentials,
        dns: { provider: credentials, internal: credentials, defaults: credentials },
      },
      status: { clientCertificateExpirationTimestamp: true },
    }),
    watch(garden.Shoot, edges.shootEdges, {
      metadata: { uid: true, annotations: { [ISSUER_ANNOTATION]: true } },
      spec: {
        seedName: true,
        cloudProfileName: true,
        cloudProfile: true,
        exposureClassName: true,
        secretBindingName: true,
        credentialsBindingName: true,
        dns: { providers: credentials },
        resources,
        kubernetes: {
          kubeAPIServer: {
            auditConfig: { auditPolicy: { configMapRef: named } },
            structuredAuthentication: { configMapName: true },
            structuredAuthorization: { configMapName: true, kubeconfigs: { secretName: true } },
          },
        },
      },
      status: { seedName: true },
    }),
    watch(Namespace, () => ({}), { metadata: { labels: { [PROJECT_LABEL]: true } } }),
    watch(garden.SecretBinding, edges.secretBindingEdges, { secretRef: true }),
    watch(garden.CredentialsBinding, edges.credentialsBindingEdges, { credentialsRef: true }, { optional: true }),
    watch(garden.Project, edges.projectEdges, { spec: { namespace: true } }),
    watch(garden.BackupBucket, edges.backupBucketEdges, {
      spec: { seedName: true, shootRef: true, ...credentials },
      status: { generatedSecretRef: true },
    }),
    watch(garden.BackupEntry, edges.backupEntryEdges, {
      metadata: { ownerReferences: { kind: true, name: true } },
      spec: { seedName: true, bucketName: true },
      status: { seedName: true },
    }),
    watch(garden.Bastion, edges.bastionEdges, { spec: { seedName: true } }, { optional: true }),
    watch(garden.ControllerInstallation, edges.controllerInstallationEdges, {
      spec: { seedRef: named, shootRef: true, registrationRef: named, deploymentRef: named },
    }),
    watch(garden.ControllerDeployment, edges.controllerDeploymentEdges, { helm, resources }, { optional: true }),
    watch(
      garden.ManagedSeed,
      edges.managedSeedEdges,
      { metadata: operation, spec: { shoot: named, gardenlet: { bootstrap: true, config } } },
      { optional: true },
    ),
    watch(
      garden.Gardenlet,
      edges.gardenletEdges,
      { metadata: operation, spec: { config, deployment: { helm } } },
      { optional: true },
    ),
    watch(ServiceAccount, edges.serviceAccountEdges, { secrets: named }),
    watch(CertificateSigningRequest, edges.signingRequestEdges, {
      spec: { request: true, usages: true, username: true },
    }),
  ].map((watched) => [watched.kind.kind, watched]),
);
