import type { Kind, KubeObject } from '@keelson/kube';
import type { HelmSource, NamedResource, WithCredentials } from './references.js';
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
    dns?: { providers?: WithCredentials[] };
    resources?: NamedResource[];
    kubernetes?: {
      kubeAPIServer?: {
        auditConfig?: { auditPolicy?: { configMapRef?: { name?: string } } };
        structuredAuthentication?: { configMapName?: string };
        structuredAuthorization?: { configMapName?: string; kubeconfigs?: { secretName?: string }[] };
      };
    };
  };
  status?: { seedName?: string };
}
export const Shoot: Kind<Shoot> = gardenerKind(CORE, 'Shoot', 'namespaced', 'status');

export interface SeedSpec {
  resources?: NamedResource[];
  backup?: WithCredentials;
  dns?: { provider?: WithCredentials; internal?: WithCredentials; defaults?: WithCredentials[] };
}

export interface Seed extends KubeObject {
  spec?: SeedSpec;
  status?: { conditions?: { type: string; status: string }[]; clientCertificateExpirationTimestamp?: string };
}
export const Seed: Kind<Seed> = gardenerKind(CORE, 'Seed', 'status');

const SEED_MANAGEMENT = 'seedmanagement.gardener.cloud/v1alpha1';

export interface GardenletConfiguration {
  seedConfig?: { spec?: SeedSpec };
}

export interface ManagedSeed extends KubeObject {
  spec?: {
    shoot?: { name: string };
    gardenlet?: {
      /** `BootstrapToken`, `ServiceAccount` or `None`. */
      bootstrap?: string;
      config?: GardenletConfiguration;
    };
  };
}
export const ManagedSeed: Kind<ManagedSeed> = gardenerKind(SEED_MANAGEMENT, 'ManagedSeed', 'namespaced', 'status');

export interface Gardenlet extends KubeObject {
  spec?: { config?: GardenletConfiguration; deployment?: { helm?: HelmSource } };
}
export const Gardenlet: Kind<Gardenlet> = gardenerKind(SEED_MANAGEMENT, 'Gardenlet', 'namespaced', 'status');

export interface Project extends KubeObject {
  spec?: { namespace?: string };
}
export const Project: Kind<Project> = gardenerKind(CORE, 'Project', 'status');
