import type { Frozen } from '@keelson/kube';
import type { EnvVar } from '@keelson/kube/kinds';
import type { Address } from '@keelson/tracker';
import type { Projection } from '../../bind/index.js';
import type { SinkBinding, SinkBindingSpecCeOverrides } from '../../generated/sink-binding.js';
import { hasConsent } from './consent.js';
import { storedBundles } from './status.js';

/** The kubelet expands `$(NAME)` in a value, and makes `$` of `$$`. The API server drops an empty value. */
function variable(name: string, text: string): EnvVar {
  return text ? { name, value: text.replace(/\$(?=[$(])/g, '$$$$') } : { name };
}

/** The bytes that Go's encoder gives, so that taking over a workload from Knative does not roll it out. */
function formatOverrides(overrides: Frozen<SinkBindingSpecCeOverrides> | undefined): string {
  if (!overrides) return '';
  const { extensions = {} } = overrides;
  const names = Object.keys(extensions).sort();
  if (names.length === 0) return '{}';
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return `{"extensions":${JSON.stringify(extensions, names)}}`.replace(/[<>&\u2028\u2029]/g, escape);
}

/** A binding from a file needs no status for a plain `uri`. A stored one waits for its bundles and token. */
function addressOf({ metadata, spec: { sink }, status }: Frozen<SinkBinding>): Partial<Address> {
  if (metadata.uid || sink.ref) return { url: status?.sinkUri, CACerts: status?.sinkCACerts };
  return { url: sink.uri, CACerts: sink.CACerts };
}

export function project(binding: Frozen<SinkBinding>): Projection | undefined {
  const { spec, status } = binding;
  const { url, CACerts } = addressOf(binding);
  const secret = status?.oidcTokenSecretName;
  if (!url) return undefined;
  const bundles = storedBundles(status).map((name) => ({ configMap: { name } }));
  // Status lags, and a new author's subjects must not get the token of the former one meanwhile.
  const token = secret && hasConsent(binding) ? [{ secret: { name: secret } }] : [];
  const files = [
    { name: 'kne-bundle-volume', mountPath: '/knative-custom-certs', sources: bundles },
    { name: 'oidc-token', mountPath: '/oidc', sources: token },
  ].filter(({ sources }) => sources.length > 0);
  return {
    env: [
      variable('K_SINK', url),
      ...(CACerts ? [variable('K_CA_CERTS', CACerts)] : []),
      variable('K_CE_OVERRIDES', formatOverrides(spec.ceOverrides)),
    ],
    volumes: files.map(({ name, sources }) => ({ name, projected: { sources } })),
    mounts: files.map(({ name, mountPath }) => ({ name, mountPath, readOnly: true })),
  };
}
