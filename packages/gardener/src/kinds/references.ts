/** An empty namespace means that of the object which holds the reference. */
export interface SecretRef {
  name: string;
  namespace?: string;
}

/** Names a Secret, an InternalSecret or a WorkloadIdentity. */
export interface CredentialsRef extends SecretRef {
  apiVersion?: string;
  kind?: string;
}

/** Older Gardener has `secretRef` where today's has `credentialsRef`. */
export interface WithCredentials {
  secretRef?: SecretRef;
  credentialsRef?: CredentialsRef;
}
