import { ApiError, client, isNotFound, lister, program, reconcilerFor } from 'keelson';
import { ConfigMap, Namespace } from 'keelson/kinds';
import { rootCa } from './root-ca.js';

const NAME = 'kube-root-ca.crt';
const DESCRIPTION = 'kubernetes.io/description';
// Kubernetes' own words, so that either publisher leaves the same object.
export const description =
  'Contains a CA bundle that can be used to verify the kube-apiserver when using internal endpoints such as the ' +
  'internal service IP or kubernetes.default.svc. No other usage is guaranteed across distributions of Kubernetes ' +
  'clusters.';

/** The server can know that a namespace is going before our cache does. */
function ignoreLostNamespace(error: unknown): void {
  const terminating = error instanceof ApiError && error.causes.some(({ reason }) => reason === 'NamespaceTerminating');
  if (!terminating && !isNotFound(error)) throw error;
}

const publisher = reconcilerFor(Namespace)({
  name: 'ca-publisher',
  inject: {
    ca: rootCa,
    published: lister(ConfigMap, { fields: { 'metadata.name': NAME } }),
    maps: client(ConfigMap, { verbs: ['create', 'update'], names: [NAME] }),
  },
  // The shell never calls this for a namespace that is being deleted.
  async reconcile({ metadata: { name: namespace } }, { ca, published, maps }) {
    const data = { 'ca.crt': ca };
    const found = published.get({ namespace, name: NAME });
    const annotations = { ...found?.metadata.annotations, [DESCRIPTION]: description };
    if (!found) {
      const metadata = { namespace, name: NAME, annotations };
      await maps.create({ metadata, data }).catch(ignoreLostNamespace);
      return;
    }
    const intact = found.data?.['ca.crt'] === ca && Object.keys(found.data).length === 1;
    if (intact && found.metadata.annotations?.[DESCRIPTION]) return;
    await maps.update({ ...found, metadata: { ...found.metadata, annotations }, data });
  },
});

export default program('ca-publisher', [publisher], { description: `Keeps the ConfigMap ${NAME} in every namespace.` });
