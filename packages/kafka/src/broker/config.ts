import { formatKey, type Frozen, type ObjectKey } from '@keelson/kube';
import { SUBDOMAIN, type Settings } from '../config/index.js';
import { serversOf, STATUS_KEYS, type Broker } from '../kinds/index.js';
import { SpecError } from '../problem.js';
import type { ClusterRecord } from './record.js';

const TOPIC_SETTING = 'default.topic.config.';

export interface BrokerConfig extends ClusterRecord {
  readonly partitions: number;
  readonly replicationFactor: number;
  readonly topicConfig: Readonly<Record<string, string>>;
}

export function configKeyOf({ metadata, spec }: Frozen<Broker>, settings: Settings): ObjectKey {
  if (!spec?.config) return { namespace: settings.configNamespace, name: settings.generalConfigName };
  const { apiVersion, kind = '', namespace, name } = spec.config;
  if (kind.toLowerCase() !== 'configmap' || (apiVersion || 'v1') !== 'v1' || !name) {
    throw new SpecError('InvalidConfig', 'spec.config must have apiVersion v1, kind ConfigMap and a name.');
  }
  return { namespace: namespace || metadata.namespace, name };
}

/** Reads a Broker's ConfigMap, or the status annotations that stand in for it. */
export function parseConfig(data: Readonly<Record<string, string>>, source: ObjectKey): BrokerConfig {
  const invalid = (key: string, wanted: string): SpecError =>
    new SpecError('InvalidConfig', `Set ${key} in the ConfigMap ${formatKey(source)} to ${wanted}.`);
  const count = (key: string, max: number): number => {
    const text = data[key]?.trim() ?? '';
    if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= max) return Number(text);
    throw invalid(key, `a whole number from 1 to ${max}`);
  };
  const bootstrapServers = serversOf(data[STATUS_KEYS.servers]);
  if (bootstrapServers.length === 0) throw invalid(STATUS_KEYS.servers, 'a list of host:port, separated by commas');
  const secret = data[STATUS_KEYS.secret]?.trim();
  if (secret && !SUBDOMAIN.test(secret)) throw invalid(STATUS_KEYS.secret, 'the name of a Secret in that namespace');
  const entries = Object.entries(data).filter(([key]) => key.startsWith(TOPIC_SETTING));
  return {
    bootstrapServers,
    secretKey: secret ? { namespace: source.namespace, name: secret } : undefined,
    partitions: count(STATUS_KEYS.partitions, 2 ** 31 - 1),
    replicationFactor: count(STATUS_KEYS.replicationFactor, 2 ** 15 - 1),
    topicConfig: Object.fromEntries(entries.map(([key, value]) => [key.slice(TOPIC_SETTING.length), value.trim()])),
  };
}

export function annotationsOf(config: BrokerConfig): Record<string, string> {
  const { secretKey } = config;
  return {
    [STATUS_KEYS.servers]: config.bootstrapServers.join(','),
    [STATUS_KEYS.partitions]: String(config.partitions),
    [STATUS_KEYS.replicationFactor]: String(config.replicationFactor),
    ...(secretKey && {
      [STATUS_KEYS.secret]: secretKey.name,
      [STATUS_KEYS.secretNamespace]: secretKey.namespace ?? '',
    }),
  };
}
