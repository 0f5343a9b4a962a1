// The inventory example, the plain way on client-node 2.
import { AppsV1Api, KubeConfig, makeInformer } from '@kubernetes/client-node';

const config = new KubeConfig();
config.loadFromDefault();
const apps = config.makeApiClient(AppsV1Api);
const informer = makeInformer(config, '/apis/apps/v1/deployments', () => apps.listDeploymentForAllNamespaces());
await informer.start();
console.log(`${informer.list().length} deployments`);
