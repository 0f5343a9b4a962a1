import type { Frozen, ObjectKey } from '@keelson/kube';
import type { Condition } from '@keelson/reconciler';
import { readinessOf } from '@keelson/tracker';
import {
  isKafkaBroker,
  secretNamespaceOf,
  STATUS_KEYS,
  Broker,
  type DeliverySpec,
  type Trigger,
} from '../kinds/index.js';

/** All that a Trigger needs of its Broker. No other change of the Broker runs it again. */
export interface BrokerView {
  readonly uid: string;
  readonly namespace: string | undefined;
  readonly isKafka: boolean;
  readonly isDeleted: boolean;
  readonly ready: Pick<Condition, 'status' | 'reason' | 'message'>;
  readonly delivery: Frozen<DeliverySpec> | undefined;
  readonly topic: string | undefined;
  readonly servers: string | undefined;
  readonly secret: string | undefined;
  readonly secretNamespace: string | undefined;
}

export function viewOf(broker: Frozen<Broker>): BrokerView {
  const { metadata, spec, status } = broker;
  return {
    uid: metadata.uid ?? '',
    namespace: metadata.namespace,
    isKafka: isKafkaBroker(broker),
    isDeleted: !!metadata.deletionTimestamp,
    ready: readinessOf(broker),
    delivery: spec?.delivery,
    topic: status?.annotations?.[STATUS_KEYS.topic],
    servers: status?.annotations?.[STATUS_KEYS.servers],
    secret: status?.annotations?.[STATUS_KEYS.secret],
    secretNamespace: secretNamespaceOf(broker),
  };
}

/** A Trigger with a `brokerRef` has that Broker or none, and never its namespace's `default`. */
export function brokerKeyOf({ metadata, spec }: Frozen<Trigger>): ObjectKey {
  const ref = spec?.brokerRef;
  return { namespace: ref?.namespace || metadata.namespace, name: ref ? (ref.name ?? '') : spec?.broker || 'default' };
}

/** Why a Trigger's `brokerRef` is not followed. Knative's webhook checks that its author may subscribe to that Broker. */
export function brokerRefProblem({ spec }: Frozen<Trigger>, crossNamespaceLinks: boolean): string | undefined {
  if (!spec?.brokerRef) return undefined;
  if (!crossNamespaceLinks)
    return 'spec.brokerRef needs the feature cross-namespace-event-links, which is off. Use spec.broker.';
  const { apiVersion, kind } = spec.brokerRef;
  const isBroker =
    (kind || Broker.kind) === Broker.kind && (apiVersion || Broker.apiVersion).startsWith(`${Broker.group}/`);
  return isBroker ? undefined : `spec.brokerRef must name a Broker of ${Broker.group}.`;
}
