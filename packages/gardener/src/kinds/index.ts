import type { Kind } from '@keelson/kube';
import { Gardenlet, ManagedSeed, Project, Seed, Shoot } from './clusters.js';
import { CredentialsBinding, InternalSecret, Quota, SecretBinding, WorkloadIdentity } from './credentials.js';
import { BackupBucket, BackupEntry, Bastion, ControllerDeployment, ControllerInstallation } from './operations.js';

export * from './clusters.js';
export * from './credentials.js';
export * from './operations.js';
export type * from './references.js';

/** Each has a `standIn`, for a cluster that is no garden. */
export const gardenerKinds: readonly Kind[] = [
  BackupBucket,
  BackupEntry,
  Bastion,
  ControllerDeployment,
  ControllerInstallation,
  CredentialsBinding,
  Gardenlet,
  InternalSecret,
  ManagedSeed,
  Project,
  Quota,
  SecretBinding,
  Seed,
  Shoot,
  WorkloadIdentity,
];
