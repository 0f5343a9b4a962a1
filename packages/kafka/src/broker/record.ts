// What a Broker's `status.annotations` remember. They are stored before Kafka or a Secret is touched, so that
// finalization finds all that there is to undo, whatever else has gone by then.
import type { Frozen, ObjectKey } from '@keelson/kube';
import { SUBDOMAIN } from '../config/index.js';
import { secretNamespaceOf, serversOf, STATUS_KEYS, type Broker } from '../kinds/index.js';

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
