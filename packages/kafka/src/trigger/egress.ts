import type { Frozen } from '@keelson/kube';
import type { Reconciled } from '@keelson/reconciler';
import type { Egress } from '../contract/index.js';
import { Trigger, type DeliverySpec } from '../kinds/index.js';
import { SpecError } from '../problem.js';
import type { BrokerView } from './broker.js';
import { deadLetterStatusOf, deliveryOrderOf, egressConfigOf } from './delivery.js';
import { filtersOf } from './filters.js';
import type { TriggerDependencies } from './needs.js';
import { report, type TriggerContext } from './status.js';

/** A sink that the Broker names without a namespace is in the Broker's. */
function inheritedFrom({ delivery = {}, namespace }: BrokerView): Frozen<DeliverySpec> {
  const ref = delivery.deadLetterSink?.ref;
  if (!ref || ref.namespace || !namespace) return delivery;
  return { ...delivery, deadLetterSink: { ...delivery.deadLetterSink, ref: { ...ref, namespace } } };
}

/** Says once that a Trigger's own delivery leaves it without the dead-letter sink that its Broker has. */
function markNoSink(broker: BrokerView, { conditions, events }: TriggerContext): void {
  if (!broker.delivery?.deadLetterSink)
    return conditions.markTrue('DeadLetterSinkResolved', 'DeadLetterSinkNotConfigured');
  const reason = 'DeadLetterSinkNotInherited';
  const message =
    "The Trigger's spec.delivery replaces the Broker's, and names no dead-letter sink. Events that cannot be delivered are dropped.";
  if (conditions.get('DeadLetterSinkResolved')?.reason !== reason) events.warning(reason, message);
  conditions.markTrue('DeadLetterSinkResolved', reason, message);
}

/** The dispatcher looks for the account in the Broker's namespace, where the name may be another Trigger's. */
function accountOf({ metadata, status }: Reconciled<Trigger>, broker: BrokerView): string | undefined {
  if (metadata.namespace === broker.namespace) return status.auth?.serviceAccountName;
  if (!status.subscriberAudience && !status.deadLetterSinkAudience) return undefined;
  throw new SpecError(
    'IdentityInAnotherNamespace',
    "A destination has an OIDC audience, and the dispatcher can only use identities of the Broker's namespace. Put the Trigger there.",
  );
}

/** Resolves both destinations into status. Gives nothing if a condition says what is wrong. */
export async function egressOf(
  trigger: Reconciled<Trigger>,
  broker: BrokerView,
  { destinations, features, kafkaFeatures, settings }: TriggerDependencies,
  context: TriggerContext,
): Promise<Omit<Egress, 'consumerGroup'> | undefined> {
  const { metadata, spec = {}, status } = trigger;
  const { conditions } = context;
  const delivery = spec.delivery ?? inheritedFrom(broker);

  const subscriber = await destinations
    .resolve(spec.subscriber, trigger, 'spec.subscriber')
    .catch((error: unknown) => report(context, 'SubscriberResolved', error));
  status.subscriberUri = subscriber?.url;
  status.subscriberCACerts = subscriber?.CACerts;
  status.subscriberAudience = subscriber?.audience;
  if (subscriber) conditions.markTrue('SubscriberResolved');

  const sink =
    delivery.deadLetterSink &&
    (await destinations
      .resolve(delivery.deadLetterSink, trigger, 'spec.delivery.deadLetterSink')
      .catch((error: unknown) => report(context, 'DeadLetterSinkResolved', error)));
  Object.assign(status, deadLetterStatusOf(sink));
  if (delivery.deadLetterSink && !sink) return undefined;
  if (sink) conditions.markTrue('DeadLetterSinkResolved');
  else markNoSink(broker, context);
  if (!subscriber) return undefined;

  const { rateLimiter, orderedExecutorMetrics } = kafkaFeatures;
  try {
    return {
      uid: metadata.uid,
      reference: {
        uuid: metadata.uid,
        namespace: metadata.namespace,
        name: metadata.name,
        kind: Trigger.kind,
        groupVersion: Trigger.apiVersion,
      },
      destination: subscriber.url,
      destinationCACerts: subscriber.CACerts,
      destinationAudience: subscriber.audience,
      oidcServiceAccountName: accountOf(trigger, broker),
      ...filtersOf(spec, features.newTriggerFilters),
      deliveryOrder: deliveryOrderOf(metadata),
      // Without any, even an empty one, the dispatcher would take the Broker's.
      egressConfig: egressConfigOf(delivery, sink, settings.defaultBackoffDelayMs) ?? (spec.delivery && {}),
      replyToOriginalTopic: {},
      vReplicas: rateLimiter ? 1 : undefined,
      featureFlags:
        rateLimiter || orderedExecutorMetrics
          ? { enableRateLimiter: rateLimiter, enableOrderedExecutorMetrics: orderedExecutorMetrics }
          : undefined,
    };
  } catch (error) {
    return report(context, 'SubscriptionReady', error);
  }
}
