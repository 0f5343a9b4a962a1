import type { Kind, KubeObject } from '@keelson/kube';
import type { SecretRef, WithCredentials } from './references.js';
import { CORE, gardenerKind } from './stand-in.js';

export interface BackupBucket extends KubeObject {
  spec?: WithCredentials & { seedName?: string };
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
  spec?: { seedRef?: { name?: string }; registrationRef?: { name?: string }; deploymentRef?: { name?: string } };
}
export const ControllerInstallation: Kind<ControllerInstallation> = gardenerKind(
  CORE,
  'ControllerInstallation',
  'status',
);
