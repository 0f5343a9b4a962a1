import { client, runControl, type Injected } from '@keelson/injection';
import type { Frozen } from '@keelson/kube';
import { ConfigMap, Secret, ServiceAccount } from '@keelson/kube/kinds';
import { children } from '@keelson/reconciler';
import { config, lister, lookup } from '@keelson/tracker';
import { configNamespace, features, kafkaFeatures, settings } from '../config/index.js';
import { contract } from '../contract/index.js';
import { kafkaAdmin } from '../kafka/index.js';
import { Broker, Trigger } from '../kinds/index.js';
import { destinations } from './delivery.js';

export const GROUP_ID = 'group.id';

const byGroup = ({ status }: Frozen<Trigger>): string[] => [status?.annotations?.[GROUP_ID] ?? []].flat();

/** Whatever a run reads through these runs it again when it changes, so the controller has no event handlers. */
export const needs = {
  brokers: lister(Broker),
  triggers: lister(Trigger, { indexes: { group: byGroup } }),
  secrets: lookup(Secret),
  maps: lister(ConfigMap, { namespace: configNamespace }),
  accounts: children(ServiceAccount),
  features: config(features),
  kafkaFeatures: config(kafkaFeatures),
  destinations,
  contract,
  settings,
  kafka: kafkaAdmin,
  run: runControl,
  writer: client(Trigger, { verbs: ['patch'] }),
};

export type Given = Injected<typeof needs>;
