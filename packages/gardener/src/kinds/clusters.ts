import type { Kind, KubeObject } from '@keelson/kube';
import type { SecretRef, WithCredentials } from './references.js';
import { CORE, gardenerKind } from './stand-in.js';

export interface Shoot extends KubeObject {
  spec?: {
    secretBindingName?: string;
    credentialsBindingName?: string;
    provider?: { type?: string };
    seedName?: string;
    cloudProfileName?: string;
    cloudProfile?: { kind?: string; name: string };
    exposureClassName?: string;
    dns?: {
      providers?: { secretName?: string; credentialsRef?: { apiVersion?: string; kind?: string; name: string } }[];
    };
    resources?: { resourceRef?: { apiVersion?: string; kind?: string; name: string } }[];
    kubernetes?: { kubeAPIServer?: { auditConfig?: { auditPolicy?: { configMapRef?: { name?: string } } } } };
  };
  status?: { seedName?: string };
}
export const Shoot: Kind<Shoot> = gardenerKind(CORE, 'Shoot', 'namespaced', 'status');

export interface SeedSpec {
  secretRef?: SecretRef;
  backup?: WithCredentials;
  dns?: { provider?: WithCredentials; internal?: WithCredentials; defaults?: WithCredentials[] };
}

export interface Seed extends KubeObject {
  spec?: SeedSpec;
  status?: { conditions?: { type: string; status: string }[]; clientCertificateExpirationTimestamp?: string };
}
export const Seed: Kind<Seed> = gardenerKind(CORE, 'Seed', 'status');

export interface ManagedSeed extends KubeObject {
  spec?: {
    shoot?: { name: string };
    gardenlet?: {
      /** `BootstrapToken`, `ServiceAccount` or `None`. */
      bootstrap?: string;
      config?: { seedConfig?: { spec?: SeedSpec } };
    };
  };
}
export const ManagedSeed: Kind<ManagedSeed> = gardenerKind(
  'seedmanagement.gardener.cloud/v1alpha1',
  'ManagedSeed',
  'namespaced',
  'status',
);

export interface Project extends KubeObject {
  spec?: { namespace?: string };
}
export const Project: Kind<Project> = gardenerKind(CORE, 'Project', 'status');
