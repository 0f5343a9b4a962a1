import type { Frozen } from '@keelson/kube';
import type { EnvVar } from '@keelson/kube/kinds';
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

export function project(binding: Frozen<SinkBinding>): Projection | undefined {
  const { spec, status } = binding;
  const { sinkUri: url, sinkCACerts: CACerts, oidcTokenSecretName: secret } = status ?? {};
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
