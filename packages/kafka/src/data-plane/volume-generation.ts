import { client, type Provision } from '@keelson/injection';
import { isNotFound, type ObjectKey } from '@keelson/kube';
import { Pod } from '@keelson/kube/kinds';
import { syncController } from '@keelson/reconciler';
import { lister } from '@keelson/tracker';
import { dataPlaneNamespace as namespace } from '../config/index.js';
import { contractGeneration } from '../contract/index.js';

const ANNOTATION = 'volumeGeneration';
const APPS = ['kafka-broker-receiver', 'kafka-broker-dispatcher', 'keelson-kafka-dispatcher'];

const keyOf = (pod: ObjectKey): ObjectKey => ({ namespace: pod.namespace, name: pod.name });

/** Annotates each data-plane pod that lags behind the contract, which makes its kubelet refresh the volume at once. */
export const volumeGeneration: Provision = syncController({
  name: 'volume-generation',
  inject: {
    generation: contractGeneration,
    pods: lister(Pod, {
      namespace,
      metadataOnly: true,
      selector: { matchExpressions: [{ key: 'app', operator: 'In', values: APPS }] },
    }),
    podClient: client(Pod, { namespace, verbs: ['patch'] }),
  },
  async sync({ generation, pods, podClient }) {
    const wanted = generation()?.toString();
    if (wanted === undefined) return;
    const lagging = pods
      .list({}, { select: ({ metadata }) => ({ ...keyOf(metadata), at: metadata.annotations?.[ANNOTATION] }) })
      .filter(({ at }) => at !== wanted);
    const results = await Promise.allSettled(
      lagging.map((pod) => podClient.patch(pod, { metadata: { annotations: { [ANNOTATION]: wanted } } })),
    );
    for (const result of results) if (result.status === 'rejected' && !isNotFound(result.reason)) throw result.reason;
  },
});
