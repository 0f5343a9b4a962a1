import { isDeepStrictEqual } from 'node:util';
import { formatKey } from '@keelson/kube';
import { requeueAfter, type Outcome } from '@keelson/reconciler';
import { DestinationError } from '@keelson/tracker';
import { ContractFullError } from '../contract/index.js';
import { KafkaError, type KafkaCluster } from '../kafka/index.js';
import { STATUS_KEYS } from '../kinds/index.js';
import { SpecError, TenancyError } from '../problem.js';
import { dropPlainAddress, expose } from './address.js';
import { annotationsOf, configKeyOf, parseConfig, type BrokerConfig } from './config.js';
import { ingressOf } from './ingress.js';
import {
  othersOn,
  type BrokerCondition,
  type BrokerContext,
  type BrokerDependencies,
  type ReconciledBroker,
} from './needs.js';
import { CHECK_SKIPPED, RECEIVER } from './receivers.js';
import { clusterRecordOf, rememberSecurity } from './record.js';
import { publish, updateSenders } from './resource.js';
import { checkConfigNamespace, checkExternalTopic, remembersForeignLogin, withdraw } from './tenancy.js';
import { chooseTopic, recordedTopic, TOPIC_ID, TOPIC_ORIGIN, type Topic } from './topic.js';

const KAFKA_RETRY_MS = 10_000;

function checkPods({ receivers, settings }: BrokerDependencies, { conditions }: BrokerContext): boolean {
  const available = receivers?.areAvailable() ?? true;
  if (!receivers) conditions.markTrue('DataPlaneAvailable', ...CHECK_SKIPPED);
  else if (available) conditions.markTrue('DataPlaneAvailable');
  else {
    const message = `No pod labelled app=${RECEIVER} is Ready in ${settings.dataPlaneNamespace}. Install the data plane.`;
    conditions.markFalse('DataPlaneAvailable', 'DataPlaneNotAvailable', message);
  }
  return available;
}

/** `missing` names the ConfigMap, if the status had to stand in for it. */
async function readConfig(
  broker: ReconciledBroker,
  { maps, settings }: BrokerDependencies,
): Promise<BrokerConfig & { missing?: string }> {
  const key = configKeyOf(broker, settings);
  checkConfigNamespace(broker, key, settings);
  const data = await maps.get(key, { select: (map) => map.data ?? {} });
  if (data) return parseConfig(data, key);
  const { annotations } = broker.status;
  if (annotations?.[STATUS_KEYS.servers])
    return { ...parseConfig(annotations, key), ...clusterRecordOf(broker), missing: formatKey(key) };
  throw new SpecError('ConfigNotFound', `The ConfigMap ${formatKey(key)} does not exist. Create it.`);
}

/** Puts in the status what finalization will need. Returns whether it was there already. */
async function record(
  broker: ReconciledBroker,
  config: BrokerConfig,
  topic: Topic,
  { secrets }: BrokerDependencies,
): Promise<boolean> {
  const { secretKey } = clusterRecordOf(broker);
  if (secretKey && !isDeepStrictEqual(secretKey, config.secretKey)) {
    await secrets.release(secretKey, broker.metadata.uid);
  }
  const before = broker.status.annotations ?? {};
  const ours: readonly string[] = [
    ...Object.values(STATUS_KEYS),
    ...(before[STATUS_KEYS.topic] === topic.name ? [] : [TOPIC_ID]),
  ];
  broker.status.annotations = {
    ...Object.fromEntries(Object.entries(before).filter(([key]) => !ours.includes(key))),
    ...annotationsOf(config),
    [STATUS_KEYS.topic]: topic.name,
    [TOPIC_ORIGIN]: topic.origin,
  };
  return isDeepStrictEqual(before, broker.status.annotations);
}

async function ensureTopic(
  { status }: ReconciledBroker,
  cluster: KafkaCluster,
  { name, origin, partitions, replicationFactor, topicConfig }: Topic & BrokerConfig,
  { kafka }: BrokerDependencies,
  context: BrokerContext,
): Promise<void> {
  if (origin === 'external') return await kafka.checkTopic(cluster, name);
  const id = await kafka.createTopic(cluster, { name, partitions, replicationFactor, config: topicConfig });
  if (id === undefined) return;
  // Kafka confirms a creation only once.
  status.annotations = { ...status.annotations, [TOPIC_ID]: id };
  await context.saveStatus();
}

function reasonOf(error: unknown): string | undefined {
  if (error instanceof ContractFullError) return 'ContractFull';
  if (error instanceof DestinationError) return 'DeadLetterSinkNotResolved';
  const hasOne = error instanceof SpecError || error instanceof KafkaError;
  return hasOne ? error.reason : undefined;
}

export async function reconcile(
  broker: ReconciledBroker,
  given: BrokerDependencies,
  context: BrokerContext,
): Promise<Outcome> {
  const { conditions, events } = context;
  const available = checkPods(given, context);
  const security = rememberSecurity(broker, given.features.security);
  const ingress = ingressOf(broker, security, given, context);
  dropPlainAddress(broker, security.transportEncryption);
  if (remembersForeignLogin(broker, given.settings)) await withdraw(broker, given, context);
  let step: BrokerCondition = 'ConfigParsed';
  try {
    const config = await readConfig(broker, given);

    step = 'TopicReady';
    const topic = chooseTopic(broker, given.templates.topicTemplate, (name) => {
      const taken = othersOn(name, broker, given).length > 0;
      if (taken)
        events.warning('TopicNameCollision', `Another Broker uses the topic ${name}, so the UID is added to it.`);
      return taken;
    });
    checkExternalTopic(broker, topic, given);
    const moved =
      recordedTopic(broker)?.name !== topic.name ||
      clusterRecordOf(broker).bootstrapServers.join() !== config.bootstrapServers.join();
    if (!(await record(broker, config, topic, given))) {
      // Triggers read the record, and must not follow it before the topic is there.
      if (moved) conditions.markUnknown('TopicReady', 'TopicPending', `Preparing the topic ${topic.name}.`);
      return requeueAfter(0);
    }

    step = 'ConfigParsed';
    const secret = config.secretKey && (await given.secrets.hold(config.secretKey, broker.metadata.uid));
    if (!config.missing) conditions.markTrue('ConfigParsed');
    else
      conditions.markTrue(
        'ConfigParsed',
        'ConfigRemembered',
        `There is no ConfigMap ${config.missing}, so the last values hold.`,
      );

    step = 'TopicReady';
    const cluster = { bootstrapServers: config.bootstrapServers, secret };
    await ensureTopic(broker, cluster, { ...config, ...topic }, given, context);
    conditions.markTrue('TopicReady');

    step = 'ConfigMapUpdated';
    await publish(broker, cluster, topic.name, ingress, given);
    conditions.markTrue('ConfigMapUpdated');
  } catch (error) {
    if (error instanceof TenancyError) await withdraw(broker, given, context);
    else await updateSenders(broker, ingress, given);
    const reason = reasonOf(error);
    if (!reason) throw error;
    conditions.markFalse(step, reason, (error as Error).message);
    // Every other cause was a tracked read.
    return error instanceof KafkaError ? requeueAfter(KAFKA_RETRY_MS) : undefined;
  }
  return available ? await expose(broker, ingress, security.transportEncryption, given, context) : undefined;
}
