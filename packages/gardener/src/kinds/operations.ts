import type { Kind, KubeObject } from '@keelson/kube';
import type { HelmSource, NamedResource, SecretRef, WithCredentials } from './references.js';
import { CORE, gardenerKind } from './stand-in.js';

export interface BackupBucket extends KubeObject {
  spec?: WithCredentials & { seedName?: string; shootRef?: SecretRef };
  status?: { generatedSecretRef?: SecretRef };
}
export const BackupBucket: Kind<BackupBucket> = gardenerKind(CORE, 'BackupBucket', 'status');

export interface BackupEntry extends KubeObject {
  spec?: { seedName?: string; bucketName?: string };
  status?: { seedName?: string };
}
export const BackupEntry: Kind<BackupEntry> = gardenerKind(CORE, 'BackupEntry', 'namespaced', 'status');

export interface Bastion extends KubeObject {
  spec?: { seedName?: string };
}
export const Bastion: Kind<Bastion> = gardenerKind(
  'operations.gardener.cloud/v1alpha1',
  'Bastion',
  'namespaced',
  'status',
);

export interface ControllerInstallation extends KubeObject {
  spec?: {
    seedRef?: { name?: string };
    shootRef?: SecretRef;
    registrationRef?: { name?: string };
    deploymentRef?: { name?: string };
  };
}
export const ControllerInstallation: Kind<ControllerInstallation> = gardenerKind(
  CORE,
  'ControllerInstallation',
  'status',
);

export interface ControllerDeployment extends KubeObject {
  helm?: HelmSource;
  resources?: NamedResource[];
}
export const ControllerDeployment: Kind<ControllerDeployment> = gardenerKind(
  'core.gardener.cloud/v1',
  'ControllerDeployment',
);
