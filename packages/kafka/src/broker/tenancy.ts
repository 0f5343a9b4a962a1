// What keeps one namespace's Brokers from another's login and events.
import { formatKey, type Frozen, type ObjectKey } from '@keelson/kube';
import { mayReadFrom, type Settings } from '../config/index.js';
import { STATUS_KEYS, type Broker } from '../kinds/index.js';
import { TenancyError } from '../problem.js';
import type { BrokerContext, BrokerDependencies, ReconciledBroker } from './needs.js';
import { clusterRecordOf, forget } from './record.js';
import { recordedTopic, TOPIC_ORIGIN, type Topic } from './topic.js';

export function checkConfigNamespace({ metadata }: Frozen<Broker>, config: ObjectKey, settings: Settings): void {
  if (mayReadFrom(config.namespace, metadata.namespace, settings)) return;
  throw new TenancyError(
    'ConfigNamespaceNotAllowed',
    `The ConfigMap ${formatKey(config)} is in another namespace. Use one in ${metadata.namespace} or ${settings.configNamespace}, ` +
      'or have the operator list its namespace in BROKER_SHARED_CONFIG_NAMESPACES.',
  );
}

/** Two lists of servers may lead to one Kafka cluster, so only the topic's name is compared. */
export function checkExternalTopic(broker: ReconciledBroker, topic: Topic, given: BrokerDependencies): void {
  if (topic.origin !== 'external' || given.settings.sharedTopics.includes(topic.name)) return;
  const select = (other: Frozen<Broker>): string | undefined =>
    recordedTopic(other)?.origin === 'created' ? other.metadata.namespace : undefined;
  const owners = given.brokers.byIndex('topic', topic.name, { select });
  if (owners.every((namespace) => !namespace || namespace === broker.metadata.namespace)) return;
  // While it is recorded, the owner would not delete it.
  if (recordedTopic(broker)?.name === topic.name) forget(broker, [STATUS_KEYS.topic, TOPIC_ORIGIN]);
  throw new TenancyError(
    'TopicOwnedByAnotherNamespace',
    `A Broker of another namespace owns the topic ${topic.name}. Name another, or have the operator list it in BROKER_SHARED_TOPICS.`,
  );
}

/** Whether the status remembers a Secret that the Broker may not use. */
export function remembersForeignLogin(broker: Frozen<Broker>, settings: Settings): boolean {
  const { secretKey } = clusterRecordOf(broker);
  return !!secretKey && !mayReadFrom(secretKey.namespace, broker.metadata.namespace, settings);
}

/** Takes the Broker out of the contract, and forgets how to reach Kafka. Its topic stays, and so does the record of it. */
export async function withdraw(
  broker: ReconciledBroker,
  given: BrokerDependencies,
  { conditions }: BrokerContext,
): Promise<void> {
  const { uid } = broker.metadata;
  await given.contract.removeResource(uid);
  const { secretKey } = clusterRecordOf(broker);
  if (secretKey) await given.secrets.release(secretKey, uid);
  // Servers that were remembered without their Secret would be called without authentication.
  forget(broker, [STATUS_KEYS.servers, STATUS_KEYS.secret, STATUS_KEYS.secretNamespace]);
  delete broker.status.address;
  delete broker.status.addresses;
  for (const type of ['ConfigMapUpdated', 'Addressable'] as const)
    conditions.markUnknown(type, 'NotInContract', 'The data plane does not serve this Broker.');
}
