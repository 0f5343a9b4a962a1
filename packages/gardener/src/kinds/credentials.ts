import type { Kind, KubeObject } from '@keelson/kube';
import type { CredentialsRef, SecretRef } from './references.js';
import { CORE, gardenerKind, SECURITY } from './stand-in.js';

export interface SecretBinding extends KubeObject {
  secretRef?: SecretRef;
  quotas?: SecretRef[];
  /** `type` is a list, separated by commas. */
  provider?: { type?: string };
}
export const SecretBinding: Kind<SecretBinding> = gardenerKind(CORE, 'SecretBinding', 'namespaced');

export interface CredentialsBinding extends KubeObject {
  credentialsRef?: CredentialsRef;
  quotas?: SecretRef[];
  provider?: { type?: string };
}
export const CredentialsBinding: Kind<CredentialsBinding> = gardenerKind(SECURITY, 'CredentialsBinding', 'namespaced');

export const Quota: Kind = gardenerKind(CORE, 'Quota', 'namespaced');
export const InternalSecret: Kind = gardenerKind(CORE, 'InternalSecret', 'namespaced');
export const WorkloadIdentity: Kind = gardenerKind(SECURITY, 'WorkloadIdentity', 'namespaced');
