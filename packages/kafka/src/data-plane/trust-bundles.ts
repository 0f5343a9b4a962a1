import { X509Certificate } from 'node:crypto';
import { token, type Provision, type Token } from '@keelson/injection';
import { ConfigMap } from '@keelson/kube/kinds';
import { PermanentError, syncController } from '@keelson/reconciler';
import { lister } from '@keelson/tracker';
import { dataPlaneNamespace } from '../config/index.js';
import { contract, ContractFullError } from '../contract/index.js';

const selector = { matchLabels: { 'networking.knative.dev/trust-bundle': 'true' } };

/** One certificate that the dispatcher cannot parse would stop it from delivering for any Trigger. */
function isBundle(text: string): boolean {
  const blocks = text.split(/(?=-----BEGIN )/).filter((block) => block.startsWith('-----BEGIN '));
  try {
    for (const block of blocks) void new X509Certificate(block);
    return blocks.length > 0;
  } catch {
    return false;
  }
}

/** A tracked read of the certificates that the operator has marked as trusted. */
export const trustBundles: Token<() => { valid: string[]; invalid: string[] }> = token('trust bundles', {
  scope: 'run',
  inject: { maps: lister(ConfigMap, { namespace: dataPlaneNamespace, selector }) },
  create: (given) => () => {
    const entries = given.maps.list().flatMap(({ metadata, data = {} }) =>
      Object.entries(data).map(([key, text]) => ({
        place: `${metadata.name}/${key}`,
        text,
        isValid: isBundle(text),
      })),
    );
    return {
      valid: entries.flatMap(({ text, isValid }) => (isValid ? text : [])).toSorted(),
      invalid: entries.flatMap(({ place, isValid }) => (isValid ? [] : place)),
    };
  },
});

/** Tells the dispatcher whom to trust when it calls a subscriber over HTTPS. */
export const trustBundleKeeper: Provision = syncController({
  name: 'trust-bundles',
  inject: { trustBundles, contract },
  async sync(given, { log }) {
    const { valid, invalid } = given.trustBundles();
    if (invalid.length > 0) log.warn('Trust bundles that are not PEM certificates are left out', { keys: invalid });
    await given.contract.putTrustBundles(valid).catch((error: unknown) => {
      throw error instanceof ContractFullError ? new PermanentError(error.message) : error;
    });
  },
});
