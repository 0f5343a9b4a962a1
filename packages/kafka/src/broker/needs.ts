import { runControl, type Injected } from '@keelson/injection';
import type { Frozen } from '@keelson/kube';
import { ConfigMap, Secret } from '@keelson/kube/kinds';
import type { ReconcileContext, Reconciled } from '@keelson/reconciler';
import { config, lister, lookup } from '@keelson/tracker';
import { features, kafkaFeatures, settings } from '../config/index.js';
import { contract } from '../contract/index.js';
import { trustBundles } from '../data-plane/index.js';
import { kafka } from '../kafka/index.js';
import { Broker, EventPolicy, isKafkaBroker, STATUS_KEYS } from '../kinds/index.js';
import { destinations } from '../trigger/delivery.js';
import { authSecrets } from './auth-secret.js';
import { ingressHost, receivers } from './receivers.js';

export const CONDITIONS = [
  'DataPlaneAvailable',
  'ConfigParsed',
  'TopicReady',
  'ConfigMapUpdated',
  'EventPoliciesReady',
  'ProbeSucceeded',
  'Addressable',
] as const;

export type BrokerCondition = (typeof CONDITIONS)[number];
export type BrokerContext = ReconcileContext<BrokerCondition>;
export type ReconciledBroker = Reconciled<Broker>;

function topicsOf(broker: Frozen<Broker>): string[] {
  const topic = broker.status?.annotations?.[STATUS_KEYS.topic];
  return topic && isKafkaBroker(broker) ? [topic] : [];
}

export const needs = {
  brokers: lister(Broker, { indexes: { topic: topicsOf } }),
  maps: lookup(ConfigMap),
  policies: lister(EventPolicy, { optional: true }),
  secrets: authSecrets,
  tlsSecrets: lookup(Secret),
  trustBundles,
  features: config(features),
  templates: config(kafkaFeatures),
  kafka,
  contract,
  destinations,
  ingressHost,
  receivers,
  run: runControl,
  settings,
};

export type BrokerDependencies = Injected<typeof needs>;

/** The other Brokers that have recorded a topic. The read is not tracked, since a choice once made stays. */
export const othersOn = (
  topic: string,
  { metadata }: Frozen<Broker>,
  { brokers }: BrokerDependencies,
): Frozen<Broker>[] =>
  brokers.byIndex('topic', topic, { track: false }).filter((other) => other.metadata.uid !== metadata.uid);

export const pathOf = ({ metadata }: Frozen<Broker>): string => `/${metadata.namespace}/${metadata.name}`;
