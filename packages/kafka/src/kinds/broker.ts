import type { Frozen, Kind, KubeObject, ObjectMeta } from '@keelson/kube';
import type { Condition } from '@keelson/reconciler';
import type { Address } from '@keelson/tracker';
import type { DeadLetterStatus, DeliverySpec } from './delivery.js';
import { eventingKind } from './stand-in.js';

export interface BrokerStatus extends DeadLetterStatus {
  observedGeneration?: number;
  conditions?: Condition[];
  annotations?: Record<string, string>;
  address?: Address;
  addresses?: Address[];
  policies?: { apiVersion?: string; name?: string }[];
}

export interface Broker extends KubeObject {
  spec?: {
    config?: { apiVersion?: string; kind?: string; namespace?: string; name?: string };
    delivery?: DeliverySpec;
  };
  status?: BrokerStatus;
}
export const Broker: Kind<Broker> = eventingKind('Broker', { URL: '.status.address.url' });

export const BROKER_CLASS = { annotation: 'eventing.knative.dev/broker.class', name: 'Kafka' } as const;

export const isKafkaBroker = ({ metadata }: { readonly metadata: Frozen<Pick<ObjectMeta, 'annotations'>> }): boolean =>
  metadata.annotations?.[BROKER_CLASS.annotation] === BROKER_CLASS.name;

/** In the `status.annotations` of a Broker or Trigger: how often deleting its topic or group has been tried again. */
export const FINALIZE_RETRIES = 'keelson.dev/finalize.retries';

/** Keys of a Broker's `status.annotations`. Those that come from its ConfigMap keep their names. */
export const STATUS_KEYS = {
  topic: 'default.topic',
  servers: 'bootstrap.servers',
  secret: 'auth.secret.ref.name',
  secretNamespace: 'keelson.dev/auth.secret.namespace',
  partitions: 'default.topic.partitions',
  replicationFactor: 'default.topic.replication.factor',
} as const;

export const serversOf = (list = ''): string[] => list.split(',').flatMap((server) => server.trim() || []);

/** Where a Broker's auth Secret is. Knative's controller does not record that. */
export const secretNamespaceOf = ({ metadata, spec, status }: Frozen<Broker>): string | undefined =>
  status?.annotations?.[STATUS_KEYS.secretNamespace] || spec?.config?.namespace || metadata.namespace;
