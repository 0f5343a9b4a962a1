import { requeueAfter, type Outcome } from '@keelson/reconciler';
import type { Address } from '@keelson/tracker';
import type { Security } from '../config/index.js';
import type { Ingress } from '../contract/index.js';
import { pathOf, type BrokerContext, type BrokerDependencies, type ReconciledBroker } from './needs.js';
import { CHECK_SKIPPED } from './receivers.js';

const PROBE_RETRY_MS = 2000;
const TLS_SECRET = 'kafka-broker-ingress-server-tls';
const SCHEMES = { disabled: ['http'], permissive: ['http', 'https'], strict: ['https'] } as const;

type Encryption = Security['transportEncryption'];

/** Under `strict` no sender is given a plain address any longer, whatever else is wrong with the Broker. */
export function dropPlainAddress({ status }: ReconciledBroker, encryption: Encryption): void {
  if (encryption !== 'strict' || !status.address?.url?.startsWith('http:')) return;
  status.addresses = status.addresses?.filter(({ url }) => url?.startsWith('https:'));
  status.address = status.addresses?.[0];
}

/** Gives the Broker its addresses, once the receiver answers at each. */
export async function expose(
  broker: ReconciledBroker,
  { audience }: Ingress,
  encryption: Encryption,
  given: BrokerDependencies,
  { conditions, signal }: BrokerContext,
): Promise<Outcome> {
  const { receivers, settings } = given;
  const path = pathOf(broker);
  const key = { namespace: settings.dataPlaneNamespace, name: TLS_SECRET };
  const encoded =
    encryption === 'disabled' ? '' : await given.tlsSecrets.get(key, { select: ({ data }) => data?.['ca.crt'] ?? '' });
  if (encoded === undefined) {
    const message = `transport-encryption is ${encryption}, and ${key.namespace} has no Secret ${key.name}. Install the receiver's certificate.`;
    return conditions.markFalse('Addressable', 'TlsSecretNotFound', message);
  }
  const CACerts = Buffer.from(encoded, 'base64').toString();

  for (const scheme of receivers ? SCHEMES[encryption] : []) {
    const roots = scheme === 'https' ? [CACerts, ...given.trustBundles().valid].filter(Boolean) : [];
    const failure = receivers && (await given.run.park(receivers.probe({ scheme, path, roots }, signal)));
    if (!failure) continue;
    conditions.markFalse('ProbeSucceeded', 'ProbeStatus', failure);
    return requeueAfter(PROBE_RETRY_MS);
  }
  if (receivers) conditions.markTrue('ProbeSucceeded');
  else conditions.markTrue('ProbeSucceeded', ...CHECK_SKIPPED);

  const addresses = SCHEMES[encryption].map((name): Address => ({
    name,
    url: `${name}://${given.ingressHost}${path}`,
    ...(name === 'https' && CACerts && { CACerts }),
    ...(audience && { audience }),
  }));
  Object.assign(broker.status, { address: addresses[0], addresses });
  return conditions.markTrue('Addressable');
}
