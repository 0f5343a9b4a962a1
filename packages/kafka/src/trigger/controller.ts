import type { Part } from '@keelson/injection';
import { reconcilerFor, requeueAfter, type Outcome, type Reconciled } from '@keelson/reconciler';
import { ContractFullError, ResourceMissingError, type Egress } from '../contract/index.js';
import { KafkaError } from '../kafka/index.js';
import { isKafkaBroker, Trigger } from '../kinds/index.js';
import { brokerKeyOf, brokerRefProblem, viewOf, type BrokerView } from './broker.js';
import { egressOf } from './egress.js';
import { deleteGroup, nameGroup, recordLocation, prepareGroup } from './group.js';
import { keepIdentity } from './identity.js';
import { needs, type TriggerDependencies } from './needs.js';
import { CONDITIONS, report, type TriggerContext } from './status.js';

const FINALIZER = 'kafka.triggers.eventing.knative.dev';
/** Kafka cannot be watched. This is not left to back-off, whose retries all keys share and which grows to 1000 s. */
export const KAFKA_RETRY_MS = 5000;

/** Nothing if it does not exist, or if the Trigger may not refer to it. */
const brokerOf = (trigger: Trigger, { brokers, features }: TriggerDependencies): BrokerView | undefined =>
  brokerRefProblem(trigger, features.crossNamespaceLinks)
    ? undefined
    : brokers.get(brokerKeyOf(trigger), { select: viewOf });

async function reconcile(
  trigger: Reconciled<Trigger>,
  given: TriggerDependencies,
  context: TriggerContext,
): Promise<Outcome> {
  const { conditions } = context;
  const broker = brokerOf(trigger, given);
  if (broker && !broker.isKafka) return await handOver(trigger, given, context);
  const oidc = given.features.security?.oidc ?? !!trigger.status.auth?.serviceAccountName;
  if (!broker || broker.isDeleted) {
    const problem = brokerRefProblem(trigger, given.features.crossNamespaceLinks);
    if (problem) conditions.markFalse('BrokerReady', 'BrokerRefNotFollowed', problem);
    else
      conditions.markFalse(
        'BrokerReady',
        'BrokerDoesNotExist',
        `Broker "${brokerKeyOf(trigger).name}" does not exist.`,
      );
    await withdraw(trigger, given, context);
    return await keepIdentity(trigger, oidc, given.accounts, context);
  }
  // The contract may have it under a Broker that it does not refer to, which must not last until its own is Ready.
  if (trigger.spec?.brokerRef) await given.contract.removeEgress(trigger.metadata.uid, broker.uid);

  const { status: ready, reason = 'BrokerNotReady', message = '' } = broker.ready;
  if (ready === 'True') conditions.markTrue('BrokerReady');
  else conditions[ready === 'False' ? 'markFalse' : 'markUnknown']('BrokerReady', reason, message);
  await keepIdentity(trigger, oidc, given.accounts, context);
  if (ready !== 'True') return undefined;

  const egress = await egressOf(trigger, broker, given, context);
  if (!egress) return undefined;
  recordLocation(trigger, broker);
  const consumerGroup = nameGroup(trigger, given, context);
  if (!consumerGroup) return requeueAfter(0);
  try {
    await prepareGroup(consumerGroup, broker, given);
  } catch (error) {
    if (!(error instanceof KafkaError)) return report(context, 'SubscriptionReady', error);
    conditions.markFalse('SubscriptionReady', error.reason, error.message);
    // The dispatcher is at work already, and commits for a new partition only once it has an event. That can take days.
    if (error.reason === 'GroupNotEmpty') await publish({ ...egress, consumerGroup }, broker, given, context);
    return requeueAfter(KAFKA_RETRY_MS);
  }
  conditions.markTrue('SubscriptionReady');
  return await publish({ ...egress, consumerGroup }, broker, given, context);
}

async function publish(
  egress: Egress,
  broker: BrokerView,
  given: TriggerDependencies,
  { conditions }: TriggerContext,
): Promise<void> {
  try {
    await given.contract.putEgress(broker.uid, egress);
    conditions.markTrue('DependencyReady');
  } catch (error) {
    if (error instanceof ContractFullError) conditions.markFalse('DependencyReady', 'ContractFull', error.message);
    else if (error instanceof ResourceMissingError)
      conditions.markFalse('DependencyReady', 'BrokerNotInContract', error.message);
    else throw error;
  }
}

async function withdraw(
  { metadata }: Reconciled<Trigger>,
  { contract }: TriggerDependencies,
  { conditions }: TriggerContext,
): Promise<void> {
  await contract.removeEgress(metadata.uid);
  conditions.markUnknown('DependencyReady', 'NotInContract', 'The dispatcher no longer delivers for this Trigger.');
}

/** The Broker was made anew with another class. Without our finalizer, the Trigger is that controller's alone. */
async function handOver(
  trigger: Reconciled<Trigger>,
  given: TriggerDependencies,
  context: TriggerContext,
): Promise<Outcome> {
  await withdraw(trigger, given, context);
  context.conditions.markUnknown('BrokerReady', 'BrokerOfAnotherClass', 'The Broker is no longer of the Kafka class.');
  await keepIdentity(trigger, false, given.accounts, context);
  const retry = await deleteGroup(trigger, undefined, given, context);
  if (retry) return retry;
  const { resourceVersion, finalizers = [] } = trigger.metadata;
  const others = finalizers.filter((name) => name !== FINALIZER);
  await given.writer.patch(trigger.metadata, { metadata: { resourceVersion, finalizers: others } });
  trigger.status.annotations = undefined;
  return undefined;
}

export const triggerController: Part = reconcilerFor(Trigger)({
  finalizer: FINALIZER,
  eventSource: 'kafka-trigger-controller',
  conditions: CONDITIONS,
  inject: needs,
  filter: (trigger, { brokers }) =>
    !!trigger.metadata.finalizers?.includes(FINALIZER) ||
    !!brokers.get(brokerKeyOf(trigger), { select: isKafkaBroker }),
  reconcile,
  async finalize(trigger, given, context) {
    await withdraw(trigger, given, context);
    return await deleteGroup(trigger, brokerOf(trigger, given), given, context);
  },
});
