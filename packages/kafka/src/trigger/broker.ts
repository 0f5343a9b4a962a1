import type { Frozen } from '@keelson/kube';
import type { Condition } from '@keelson/reconciler';
import { readinessOf } from '@keelson/tracker';
import { isKafkaBroker, secretNamespaceOf, STATUS_KEYS, type Broker, type DeliverySpec } from '../kinds/index.js';

/** All that a Trigger needs of its Broker. No other change of the Broker runs it again. */
export interface BrokerView {
  readonly uid: string;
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
