// The job of examples/ca-publisher, the plain way on client-node 2: two informers, a queue and the generated client.
import { readFileSync } from 'node:fs';
import { CoreV1Api, KubeConfig, makeInformer } from '@kubernetes/client-node';

const NAME = 'kube-root-ca.crt';
const DESCRIPTION = 'kubernetes.io/description';
const WORKERS = 8;
const RETRY_MS = 1000;

const [caFile, description] = process.argv.slice(2);
const data = { 'ca.crt': readFileSync(caFile, 'utf8') };
const config = new KubeConfig();
config.loadFromDefault();
const api = config.makeApiClient(CoreV1Api);
const fieldSelector = `metadata.name=${NAME}`;
const listMaps = () => api.listConfigMapForAllNamespaces({ fieldSelector });
const namespaces = makeInformer(config, '/api/v1/namespaces', () => api.listNamespace());
const maps = makeInformer(config, '/api/v1/configmaps', listMaps, undefined, fieldSelector);

async function publish(namespace) {
  if (namespaces.get(namespace)?.status?.phase !== 'Active') return;
  const found = maps.get(NAME, namespace);
  if (!found) {
    const metadata = { name: NAME, annotations: { [DESCRIPTION]: description } };
    await api.createNamespacedConfigMap({ namespace, body: { metadata, data } });
  } else if (JSON.stringify(found.data) !== JSON.stringify(data) || !found.metadata.annotations?.[DESCRIPTION]) {
    const body = structuredClone(found);
    body.data = data;
    body.metadata.annotations = { ...body.metadata.annotations, [DESCRIPTION]: description };
    await api.replaceNamespacedConfigMap({ namespace, name: NAME, body });
  }
}

const waiting = new Set();
let busy = 0;

async function work() {
  busy++;
  for (const namespace of waiting) {
    waiting.delete(namespace);
    await publish(namespace).catch(() => setTimeout(enqueue, RETRY_MS, namespace));
  }
  busy--;
}

function enqueue(namespace) {
  waiting.add(namespace);
  if (busy < WORKERS) void work();
}

for (const informer of [maps, namespaces]) {
  informer.on('error', () => setTimeout(() => void informer.start(), RETRY_MS));
}
for (const verb of ['add', 'update']) namespaces.on(verb, ({ metadata }) => enqueue(metadata.name));
for (const verb of ['update', 'delete']) maps.on(verb, ({ metadata }) => enqueue(metadata.namespace));
await maps.start();
await namespaces.start();
