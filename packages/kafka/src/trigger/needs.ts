import { client, type Injected } from '@keelson/injection';
import type { Frozen } from '@keelson/kube';
import { ConfigMap, Secret, ServiceAccount } from '@keelson/kube/kinds';
import { children } from '@keelson/reconciler';
import { config, lister, lookup } from '@keelson/tracker';
import { configNamespace, features, kafkaFeatures, settings } from '../config/index.js';
import { contract } from '../contract/index.js';
import { kafka } from '../kafka/index.js';
import { Broker, Trigger } from '../kinds/index.js';
import { destinations } from './delivery.js';

export const GROUP_ID = 'group.id';
export const GROUP_CLAIM = 'keelson.dev/group.claim';

const byGroup = ({ status }: Frozen<Trigger>): string[] =>
  [GROUP_ID, GROUP_CLAIM].flatMap((key) => status?.annotations?.[key] ?? []);

/** Whatever a run reads through these runs it again when it changes, so the controller has no event handlers. */
export const needs = {
  brokers: lister(Broker),
  triggers: lister(Trigger, { indexes: { group: byGroup } }),
  secrets: lookup(Secret),
  maps: lister(ConfigMap, { namespace: configNamespace }),
  accounts: children(ServiceAccount, { grantWrites: false }),
  features: config(features),
  kafkaFeatures: config(kafkaFeatures),
  destinations,
  contract,
  settings,
  kafka,
  writer: client(Trigger, { verbs: ['patch'] }),
};

export type TriggerDependencies = Injected<typeof needs>;
