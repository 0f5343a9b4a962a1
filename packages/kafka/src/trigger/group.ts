import { formatKey, publicMessage, type Frozen } from '@keelson/kube';
import { requeueAfter, type Outcome, type Reconciled } from '@keelson/reconciler';
import { mayReadFrom, renderTemplate } from '../config/index.js';
import { KafkaError, type KafkaCluster } from '../kafka/index.js';
import { FINALIZE_RETRIES, serversOf, STATUS_KEYS, type Trigger } from '../kinds/index.js';
import type { BrokerView } from './broker.js';
import { GROUP_CLAIM, GROUP_ID, type TriggerDependencies } from './needs.js';
import { startsAtLatest } from './offset-reset.js';
import { SpecError } from '../problem.js';
import type { TriggerContext } from './status.js';

/** Retries are 1 s apart, doubling. A group that is in use gets more, since the dispatcher has yet to hear the news. */
const RETRIES = { usual: 5, inUse: 7 };

interface GroupLocation {
  /** The namespace of the object that recorded it. */
  readonly namespace: string | undefined;
  readonly servers: string;
  readonly secretNamespace: string | undefined;
  readonly secret: string | undefined;
}

async function clusterAt(
  { namespace, servers, secretNamespace, secret: name }: GroupLocation,
  given: TriggerDependencies,
): Promise<KafkaCluster> {
  const bootstrapServers = serversOf(servers);
  if (!name) return { bootstrapServers };
  const key = { namespace: secretNamespace, name };
  if (!mayReadFrom(secretNamespace, namespace, given.settings))
    throw new SpecError('ConfigNamespaceNotAllowed', `The Broker may not use the Secret ${formatKey(key)}.`);
  const secret = await given.secrets.get(key);
  if (secret) return { bootstrapServers, secret };
  throw new SpecError('AuthSecretNotFound', `The Broker's Secret ${formatKey(key)} does not exist. Create it.`);
}

/** The other Triggers that have a group, or claim it. */
const othersOn = (group: string, { metadata }: Trigger, { triggers }: TriggerDependencies): Frozen<Trigger>[] =>
  triggers.byIndex('group', group, { track: false }).filter((other) => other.metadata.uid !== metadata.uid);

/**
 * The Trigger's group, or nothing while the status must first be stored. A name is claimed, and checked again once the
 * claim is stored: of two that chose it at the same moment, at least the later sees the other. Kafka is touched only
 * when the outcome is stored too, so whoever gives way leaves nothing behind.
 */
export function nameGroup(
  trigger: Reconciled<Trigger>,
  given: TriggerDependencies,
  context: TriggerContext,
): string | undefined {
  const { metadata, status } = trigger;
  const { [GROUP_CLAIM]: claim, ...annotations } = status.annotations ?? {};
  if (annotations[GROUP_ID]) return annotations[GROUP_ID];
  let group = claim || renderTemplate(given.kafkaFeatures.consumerGroupTemplate, metadata);
  if (othersOn(group, trigger, given).length > 0) {
    context.events.warning('ConsumerGroupTaken', `Another Trigger has the group "${group}", so this one adds its UID.`);
    group = `${group}-${metadata.uid}`;
  }
  const isOurs = group === claim || group.includes(metadata.uid);
  status.annotations = { ...annotations, [isOurs ? GROUP_ID : GROUP_CLAIM]: group };
  context.conditions.markUnknown('SubscriptionReady', 'ConsumerGroupNamed', `The group "${group}" has no offsets yet.`);
  return undefined;
}

/** Knative's controller lets Triggers share a group. The last to be deleted sees that the others are. */
const isStillUsed = (group: string, trigger: Trigger, given: TriggerDependencies): boolean =>
  othersOn(group, trigger, given).some(
    ({ metadata, status }) => !metadata.deletionTimestamp && status?.annotations?.[GROUP_ID] === group,
  );

/**
 * Notes where the group is, since the Broker may be gone when it is to be deleted. A noted Secret is looked for beside
 * the Trigger, so with one that is elsewhere nothing is noted: a namesake would be sent in its place.
 */
export function recordLocation({ metadata, status }: Reconciled<Trigger>, broker: BrokerView): void {
  const { servers, secret, secretNamespace } = broker;
  const { [STATUS_KEYS.servers]: _servers, [STATUS_KEYS.secret]: _secret, ...others } = status.annotations ?? {};
  if (!servers) return;
  const location = { [STATUS_KEYS.servers]: servers, ...(secret && { [STATUS_KEYS.secret]: secret }) };
  status.annotations = secret && secretNamespace !== metadata.namespace ? others : { ...others, ...location };
}

/** Gives the group offsets, so that no event sent from now on is skipped, however late the dispatcher joins. */
export async function prepareGroup(group: string, broker: BrokerView, given: TriggerDependencies): Promise<void> {
  const { topic, servers } = broker;
  if (!topic || !servers) {
    const missing = topic ? STATUS_KEYS.servers : STATUS_KEYS.topic;
    throw new SpecError('BrokerIncomplete', `The Broker's status.annotations lack "${missing}". Check its controller.`);
  }
  const { kafka, maps, settings } = given;
  const cluster = await clusterAt({ ...broker, servers }, given);
  const properties = { namespace: settings.configNamespace, name: settings.dataPlaneConfigName };
  if (maps.get(properties, { select: startsAtLatest }) === false) return;
  await kafka.initializeOffsets(cluster, topic, group);
}

/** Deletes the group unless another Trigger has it too, or it has events to read. It never throws: in the end it gives up, with an Event. */
export async function deleteGroup(
  trigger: Reconciled<Trigger>,
  broker: BrokerView | undefined,
  given: TriggerDependencies,
  { conditions, events, signal, log }: TriggerContext,
): Promise<Outcome> {
  const { metadata, status } = trigger;
  const { [GROUP_ID]: group, [STATUS_KEYS.servers]: servers, [STATUS_KEYS.secret]: secret } = status.annotations ?? {};
  // Whoever can write a Trigger's status must not be able to send another namespace's Secret to a server of theirs.
  const noted = servers
    ? { namespace: metadata.namespace, servers, secret, secretNamespace: metadata.namespace }
    : undefined;
  const location = broker?.isKafka && broker.servers ? { ...broker, servers: broker.servers } : noted;
  if (!group || isStillUsed(group, trigger, given)) return undefined;
  const giveUp = (why: string): void =>
    events.warning('ConsumerGroupLeft', `Gave up deleting the group "${group}". ${why}`);
  if (!location) return giveUp('The Broker that says how to reach it has gone. Delete it in Kafka.');
  try {
    const unread = await given.kafka.deleteGroup(await clusterAt(location, given), group);
    if (unread === 0) return undefined;
    const message = `The group "${group}" stays, since it has ${unread} unread events. A Trigger that gets this group goes on from there.`;
    return events.warning('ConsumerGroupKept', message);
  } catch (error) {
    signal.throwIfAborted();
    const message = publicMessage(error);
    log.warn('Cannot delete the consumer group', { group, error });
    const failures = Math.max(0, Number(status.annotations?.[FINALIZE_RETRIES]) || 0);
    const inUse = error instanceof KafkaError && error.reason === 'GroupNotEmpty';
    if (error instanceof SpecError || failures >= (inUse ? RETRIES.inUse : RETRIES.usual)) return giveUp(message);
    status.annotations = { ...status.annotations, [FINALIZE_RETRIES]: String(failures + 1) };
    conditions.markFalse('SubscriptionReady', 'ConsumerGroupNotDeleted', message);
    return requeueAfter(1000 * 2 ** failures);
  }
}
