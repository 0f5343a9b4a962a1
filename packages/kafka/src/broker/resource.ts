// A Broker's entry in the contract.
import type { Frozen } from '@keelson/kube';
import type { Secret } from '@keelson/kube/kinds';
import { ContractFullError, type Ingress } from '../contract/index.js';
import type { KafkaCluster } from '../kafka/index.js';
import { Broker } from '../kinds/index.js';
import { deadLetterStatusOf, egressConfigOf } from '../trigger/delivery.js';
import type { BrokerDependencies, ReconciledBroker } from './needs.js';

const identityOf = ({
  metadata,
}: Frozen<Broker | Secret>): Record<'uuid' | 'namespace' | 'name', string | undefined> => ({
  uuid: metadata.uid,
  namespace: metadata.namespace,
  name: metadata.name,
});

export async function publish(
  broker: ReconciledBroker,
  { secret, bootstrapServers }: KafkaCluster,
  topic: string,
  ingress: Ingress,
  given: BrokerDependencies,
): Promise<void> {
  const delivery = broker.spec?.delivery;
  Object.assign(broker.status, deadLetterStatusOf(undefined));
  const sink =
    delivery?.deadLetterSink &&
    (await given.destinations.resolve(delivery.deadLetterSink, broker, 'spec.delivery.deadLetterSink'));
  Object.assign(broker.status, deadLetterStatusOf(sink));
  const { eventTypeAutoCreate } = given.features;
  await given.contract.putResource({
    uid: broker.metadata.uid,
    topics: [topic],
    bootstrapServers: bootstrapServers.join(','),
    ingress,
    egressConfig: egressConfigOf(delivery, sink, given.settings.defaultBackoffDelayMs),
    authSecret: secret && { ...identityOf(secret), version: secret.metadata.resourceVersion },
    featureFlags: eventTypeAutoCreate ? { enableEventTypeAutocreate: true } : undefined,
    reference: {
      ...identityOf(broker),
      kind: Broker.kind,
      groupVersion: Broker.apiVersion,
      // The data plane overlooks a change of `featureFlags` alone. It compares this field, and reads it for nothing else.
      version: eventTypeAutoCreate ? 'eventtype-auto-create' : undefined,
    },
  });
}

/** A Broker that is broken keeps its last good entry, but never a sender who has been revoked since. */
export async function updateSenders(
  { metadata }: ReconciledBroker,
  ingress: Ingress,
  { contract }: BrokerDependencies,
): Promise<void> {
  try {
    await contract.putIngress(metadata.uid, ingress);
  } catch (error) {
    if (!(error instanceof ContractFullError)) throw error;
    await contract.removeResource(metadata.uid);
  }
}
