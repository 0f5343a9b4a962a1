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

export interface WithCredentials {
  credentialsRef?: CredentialsRef;
}

/** An entry of `resources`, which names an object for an extension to use. */
export interface NamedResource {
  resourceRef?: Omit<CredentialsRef, 'namespace'>;
}

export interface HelmSource {
  ociRepository?: { pullSecretRef?: { name?: string }; caBundleSecretRef?: { name?: string } };
}
