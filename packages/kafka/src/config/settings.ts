import { token, type Token } from '@keelson/injection';
import { KeelsonError } from '@keelson/kube';

export interface Settings {
  /** Where the contract, the data plane's ConfigMap and the feature ConfigMaps are. */
  readonly configNamespace: string;
  readonly contractName: string;
  /** The ConfigMap that holds the consumers' Java properties. */
  readonly dataPlaneConfigName: string;
  /** The ConfigMap of a Broker without `spec.config`. */
  readonly generalConfigName: string;
  readonly ingressName: string;
  /** Where the data plane's pods and the ingress Service are. */
  readonly dataPlaneNamespace: string;
  readonly defaultBackoffDelayMs: number;
  /** Further namespaces whose ConfigMaps, and the logins that those name, every Broker may use. */
  readonly sharedConfigNamespaces: readonly string[];
  /** Topics that any Broker may name as external, although a Broker of another namespace owns them. */
  readonly sharedTopics: readonly string[];
}

const LABEL = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;
export const SUBDOMAIN = /^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$/;
export const TOPIC_NAME = /^(?!\.\.?$)[\w.-]{1,249}$/;

function checkFormat(format: string): void {
  if (format === 'json') return;
  const why = format === 'protobuf' ? 'which the data plane cannot read' : 'which is not a format';
  throw new KeelsonError(`BROKER_CONTRACT_CONFIG_MAP_FORMAT is "${format}", ${why}. Set it to "json", or unset it.`);
}

/** Reads the `BROKER_*` variables. An empty one counts as unset. */
export function settingsFrom(env: Readonly<Record<string, string | undefined>>): Settings {
  const read = (key: string, fallback: string): string => env[`BROKER_${key}`]?.trim() || fallback;
  const name = (key: string, fallback: string, shape = SUBDOMAIN): string => {
    const text = read(key, fallback);
    if (shape.test(text)) return text;
    throw new KeelsonError(`BROKER_${key} is "${text}". Give a Kubernetes name, such as "${fallback}".`);
  };
  const number = (key: string, fallback: string, max: number): number => {
    const text = read(key, fallback);
    if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= max) return Number(text);
    throw new KeelsonError(`BROKER_${key} is "${text}". Give a whole number from 1 to ${max}.`);
  };
  const list = (key: string, shape: RegExp, what: string): string[] => {
    const items = read(key, '')
      .split(',')
      .flatMap((item) => item.trim() || []);
    const wrong = items.find((item) => !shape.test(item));
    if (wrong === undefined) return items;
    throw new KeelsonError(`BROKER_${key} has "${wrong}". Give the names of ${what}, separated by commas.`);
  };
  checkFormat(read('CONTRACT_CONFIG_MAP_FORMAT', 'json').toLowerCase());
  return {
    configNamespace: name('DATA_PLANE_CONFIG_MAP_NAMESPACE', 'knative-eventing', LABEL),
    contractName: name('CONTRACT_CONFIG_MAP_NAME', 'kafka-broker-brokers-triggers'),
    dataPlaneConfigName: name('DATA_PLANE_CONFIG_CONFIG_MAP_NAME', 'config-kafka-broker-data-plane'),
    generalConfigName: name('GENERAL_CONFIG_MAP_NAME', 'kafka-broker-config'),
    ingressName: name('INGRESS_NAME', 'kafka-broker-ingress', LABEL),
    dataPlaneNamespace: name('SYSTEM_NAMESPACE', 'knative-eventing', LABEL),
    defaultBackoffDelayMs: number('DEFAULT_BACKOFF_DELAY_MS', '200', Number.MAX_SAFE_INTEGER),
    sharedConfigNamespaces: list('SHARED_CONFIG_NAMESPACES', LABEL, 'namespaces'),
    sharedTopics: list('SHARED_TOPICS', TOPIC_NAME, 'topics'),
  };
}

/** Whether a Broker may take its ConfigMap and its Kafka login from a namespace. */
export function mayReadFrom(
  namespace: string | undefined,
  brokerNamespace: string | undefined,
  given: Settings,
): boolean {
  const allowed = [brokerNamespace, given.configNamespace, given.dataPlaneNamespace, ...given.sharedConfigNamespaces];
  return allowed.includes(namespace);
}

export const settings: Token<Settings> = token('kafka settings', { create: () => settingsFrom(process.env) });

/** For the `namespace` of other tokens, as is `dataPlaneNamespace`. */
export const configNamespace: Token<string> = token('kafka config namespace', {
  inject: { settings },
  create: (given) => given.settings.configNamespace,
});

export const dataPlaneNamespace: Token<string> = token('kafka data plane namespace', {
  inject: { settings },
  create: (given) => given.settings.dataPlaneNamespace,
});
