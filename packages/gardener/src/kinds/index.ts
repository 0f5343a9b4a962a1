import type { Kind } from '@keelson/kube';
import { ManagedSeed, Project, Seed, Shoot } from './clusters.js';
import { CredentialsBinding, InternalSecret, Quota, SecretBinding, WorkloadIdentity } from './credentials.js';
import { BackupBucket, BackupEntry, Bastion, ControllerInstallation } from './operations.js';

export * from './clusters.js';
export * from './credentials.js';
export * from './operations.js';
export type * from './references.js';

/** Each has a `standIn`, for a cluster that is no garden. */
export const gardenerKinds: readonly Kind[] = [
  BackupBucket,
  BackupEntry,
  Bastion,
  ControllerInstallation,
  CredentialsBinding,
  InternalSecret,
  ManagedSeed,
  Project,
  Quota,
  SecretBinding,
  Seed,
  Shoot,
  WorkloadIdentity,
];
