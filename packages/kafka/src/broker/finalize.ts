import { formatKey, type Frozen } from '@keelson/kube';
import { requeueAfter, type Outcome } from '@keelson/reconciler';
import { KafkaError } from '../kafka/index.js';
import { FINALIZE_RETRIES, type Broker } from '../kinds/index.js';
import { othersOn, pathOf, type BrokerContext, type BrokerDependencies, type ReconciledBroker } from './needs.js';
import { clusterRecordOf } from './record.js';
import { remembersForeignLogin } from './tenancy.js';
import { recordedTopic, TOPIC_ID } from './topic.js';

const POLL_MS = 5000;
const PROBES = { key: 'keelson.dev/finalize.probes', most: 24 };
const DELETIONS = { key: FINALIZE_RETRIES, most: 5 };

/** Counts in the status, so that the bound holds across restarts. */
function mayRetry({ status }: ReconciledBroker, { key, most }: typeof PROBES): boolean {
  const done = Number(status.annotations?.[key]) || 0;
  if (done >= most) return false;
  status.annotations = { ...status.annotations, [key]: String(done + 1) };
  return true;
}

/** A receiver that still takes events could create the topic again, or accept events that are then lost. */
async function stillReceives(
  broker: ReconciledBroker,
  { receivers, run }: BrokerDependencies,
  { signal }: BrokerContext,
): Promise<boolean> {
  return (
    !!receivers?.areAvailable() &&
    (await run.park(receivers.probe({ scheme: 'http', path: pathOf(broker) }, signal))) === undefined
  );
}

/** One that only claims the name will give way. Of owners that are deleted together, the last deletes the topic. */
function keepsTopic(other: Frozen<Broker>): boolean {
  const origin = recordedTopic(other)?.origin;
  return origin === 'external' || (origin === 'created' && !other.metadata.deletionTimestamp);
}

/** Returns false if it should be tried again. */
async function deleteTopic(
  broker: ReconciledBroker,
  given: BrokerDependencies,
  context: BrokerContext,
): Promise<boolean> {
  const { conditions, events } = context;
  const topic = recordedTopic(broker);
  if (topic?.origin !== 'created') return true;
  const abandon = (why: string): true => {
    events.warning('TopicNotDeleted', `The topic ${topic.name} is left in Kafka. ${why}`);
    return true;
  };
  const id = broker.status.annotations?.[TOPIC_ID];
  if (id === undefined) return abandon('Nothing shows that this Broker created it.');
  if (othersOn(topic.name, broker, given).some(keepsTopic)) {
    return abandon('Another Broker uses it.');
  }
  const { bootstrapServers, secretKey } = clusterRecordOf(broker);
  if (bootstrapServers.length === 0 || remembersForeignLogin(broker, given.settings))
    return abandon('The Broker is refused.');
  const secret = secretKey && (await given.secrets.read(secretKey));
  if (secretKey && !secret) return abandon(`The Secret ${formatKey(secretKey)} does not exist.`);
  try {
    const isGone = await given.kafka.deleteTopic({ bootstrapServers, secret }, { name: topic.name, id });
    return isGone || abandon('It is not the one that this Broker created, but a later one of that name.');
  } catch (error) {
    if (!(error instanceof KafkaError)) throw error;
    conditions.markFalse('TopicReady', error.reason, error.message);
    return !mayRetry(broker, DELETIONS) && abandon(error.message);
  }
}

/** Works from the status alone: the ConfigMap, the Secret, the data plane and Kafka may all have gone. */
export async function finalize(
  broker: ReconciledBroker,
  given: BrokerDependencies,
  context: BrokerContext,
): Promise<Outcome> {
  const { uid } = broker.metadata;
  await given.contract.removeResource(uid);
  delete broker.status.address;
  delete broker.status.addresses;
  context.conditions.markFalse('Addressable', 'Deleting', 'The Broker is being deleted.');
  if ((await stillReceives(broker, given, context)) && mayRetry(broker, PROBES)) return requeueAfter(POLL_MS);
  if (!(await deleteTopic(broker, given, context))) return requeueAfter(POLL_MS);
  const { secretKey } = clusterRecordOf(broker);
  if (secretKey) await given.secrets.release(secretKey, uid);
  return undefined;
}
