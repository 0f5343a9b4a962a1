// What a Broker's `status.annotations` remember. They are stored before Kafka or a Secret is touched, so that
// finalization finds all that there is to undo, whatever else has gone by then.
import type { Frozen, ObjectKey } from '@keelson/kube';
import { STATUS_KEYS, type Broker } from '../kinds/index.js';

export interface ClusterRecord {
  readonly bootstrapServers: readonly string[];
  readonly secretKey: ObjectKey | undefined;
}

export const serversOf = (list = ''): string[] =>
  list
    .split(',')
    .map((server) => server.trim())
    .filter(Boolean);

export function clusterRecordOf({ metadata, spec, status }: Frozen<Broker>): ClusterRecord {
  const annotations = status?.annotations ?? {};
  const name = annotations[STATUS_KEYS.secret];
  // Knative's controller does not record the namespace.
  const namespace = annotations[STATUS_KEYS.secretNamespace] || spec?.config?.namespace || metadata.namespace;
  return {
    bootstrapServers: serversOf(annotations[STATUS_KEYS.servers]),
    secretKey: name ? { namespace, name } : undefined,
  };
}
