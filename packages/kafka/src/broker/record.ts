// What a Broker's `status.annotations` remember. They are stored before Kafka or a Secret is touched, so that
// finalization finds all that there is to undo, whatever else has gone by then.
import type { Frozen, ObjectKey } from '@keelson/kube';
import { parseSecurity, SECURITY_KEYS, SUBDOMAIN, type Security } from '../config/index.js';
import { secretNamespaceOf, serversOf, STATUS_KEYS, type Broker } from '../kinds/index.js';
import type { ReconciledBroker } from './needs.js';

export interface ClusterRecord {
  readonly bootstrapServers: readonly string[];
  readonly secretKey: ObjectKey | undefined;
}

export function clusterRecordOf(broker: Frozen<Broker>): ClusterRecord {
  const annotations = broker.status?.annotations ?? {};
  const name = annotations[STATUS_KEYS.secret];
  return {
    bootstrapServers: serversOf(annotations[STATUS_KEYS.servers]),
    // Knative's controller records any text, and asking for a name such as `a/b` fails for ever.
    secretKey: name && SUBDOMAIN.test(name) ? { namespace: secretNamespaceOf(broker), name } : undefined,
  };
}

export function forget({ status }: ReconciledBroker, keys: readonly string[]): void {
  for (const key of keys) delete status.annotations?.[key];
}

/** The cluster's security settings, or else those that the Broker last had: losing a ConfigMap must open no Broker. */
export function rememberSecurity(broker: ReconciledBroker, current: Security | undefined): Security {
  const { status } = broker;
  const security = current ?? parseSecurity(status.annotations ?? {});
  forget(broker, Object.values(SECURITY_KEYS));
  const { oidc, authorizationMode, transportEncryption } = security;
  const remembered = {
    ...(oidc && { [SECURITY_KEYS.oidc]: 'enabled', [SECURITY_KEYS.authorizationMode]: authorizationMode }),
    ...(transportEncryption !== 'disabled' && { [SECURITY_KEYS.transportEncryption]: transportEncryption }),
  };
  if (Object.keys(remembered).length > 0) status.annotations = { ...status.annotations, ...remembered };
  return security;
}
