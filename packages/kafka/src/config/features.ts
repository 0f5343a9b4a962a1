import { configStore, type ConfigStore, type Token } from '@keelson/injection';
import { KeelsonError } from '@keelson/kube';
import { configNamespace } from './settings.js';
import { renderTemplate } from './template.js';

type Data = Readonly<Record<string, string>>;

/** Who may send to a Broker, and how. */
export interface Security {
  readonly oidc: boolean;
  readonly authorizationMode: 'allow-all' | 'allow-same-namespace' | 'deny-all';
  readonly transportEncryption: 'disabled' | 'permissive' | 'strict';
}

export interface Features {
  readonly newTriggerFilters: boolean;
  readonly eventTypeAutoCreate: boolean;
  readonly crossNamespaceLinks: boolean;
  /** Absent while the ConfigMap is missing or empty. Each object then keeps the security that it has. */
  readonly security: Security | undefined;
}

export interface KafkaFeatures {
  readonly consumerGroupTemplate: string;
  readonly topicTemplate: string;
  readonly rateLimiter: boolean;
  readonly orderedExecutorMetrics: boolean;
}

export const SECURITY_KEYS = {
  oidc: 'authentication-oidc',
  authorizationMode: 'default-authorization-mode',
  transportEncryption: 'transport-encryption',
} as const;

function choice<T extends string>(data: Data, key: string, fallback: T, values: readonly T[]): T {
  const text = data[key]?.trim().toLowerCase() ?? fallback;
  const value = values.find((known) => known === text);
  if (value) return value;
  throw new KeelsonError(`${key} is "${data[key]}". Give one of: ${values.join(', ')}.`);
}

const isOn = (data: Data, key: string, fallback = 'disabled'): boolean =>
  choice(data, key, fallback, ['enabled', 'disabled', 'allowed']) === 'enabled';

export const parseSecurity = (data: Data): Security => ({
  oidc: isOn(data, SECURITY_KEYS.oidc),
  authorizationMode: choice(data, SECURITY_KEYS.authorizationMode, 'allow-same-namespace', [
    'allow-all',
    'allow-same-namespace',
    'deny-all',
  ]),
  transportEncryption: choice(data, SECURITY_KEYS.transportEncryption, 'disabled', [
    'disabled',
    'permissive',
    'strict',
  ]),
});

/** Other keys are not judged: the ConfigMap is shared with the rest of Knative, and each release adds values. */
export const parseFeatures = (data: Data): Features => ({
  newTriggerFilters: isOn(data, 'new-trigger-filters', 'enabled'),
  eventTypeAutoCreate: isOn(data, 'eventtype-auto-create'),
  crossNamespaceLinks: isOn(data, 'cross-namespace-event-links'),
  security: Object.keys(data).length > 0 ? parseSecurity(data) : undefined,
});

/** Earlier releases of Knative wrote these keys with dots. */
const spellings = (key: string): string[] => [key, key.replaceAll('-', '.')];
const spellingIn = (data: Data, key: string): string => spellings(key).find((each) => each in data) ?? key;

function template(data: Data, key: string, fallback: string): string {
  const text = data[spellingIn(data, key)]?.trim() || fallback;
  renderTemplate(text, { name: '' });
  return text;
}

export const parseKafkaFeatures = (data: Data): KafkaFeatures => ({
  consumerGroupTemplate: template(
    data,
    'triggers-consumergroup-template',
    'knative-trigger-{{ .Namespace }}-{{ .Name }}',
  ),
  topicTemplate: template(data, 'brokers-topic-template', 'knative-broker-{{ .Namespace }}-{{ .Name }}'),
  rateLimiter: isOn(data, spellingIn(data, 'dispatcher-rate-limiter')),
  orderedExecutorMetrics: isOn(data, spellingIn(data, 'dispatcher-ordered-executor-metrics')),
});

export const features: Token<ConfigStore<Features>> = configStore({
  name: 'config-features',
  namespace: configNamespace,
  keys: [
    'new-trigger-filters',
    'eventtype-auto-create',
    'cross-namespace-event-links',
    ...Object.values(SECURITY_KEYS),
  ],
  parse: parseFeatures,
});

export const kafkaFeatures: Token<ConfigStore<KafkaFeatures>> = configStore({
  name: 'config-kafka-features',
  namespace: configNamespace,
  keys: [
    'triggers-consumergroup-template',
    'brokers-topic-template',
    'dispatcher-rate-limiter',
    'dispatcher-ordered-executor-metrics',
  ].flatMap(spellings),
  parse: parseKafkaFeatures,
});
