import { children, lister, program } from 'keelson';
import { ConfigMap, Deployment } from 'keelson/kinds';
import { deploymentFor } from './deployment.js';
import { siteController } from './generated/site.js'; // from `keelson gen site.crd.yaml`

const sites = siteController({
  conditions: ['ContentFound', 'Deployed'],
  inject: { maps: lister(ConfigMap), deployments: children(Deployment) },
  async reconcile(site, { maps, deployments }, { conditions }) {
    const content = maps.get({ namespace: site.metadata.namespace, name: site.spec.content });
    if (!content) return conditions.markFalse('ContentFound', 'NotFound', `No ConfigMap ${site.spec.content}`);
    conditions.markTrue('ContentFound');
    await deployments.apply(deploymentFor(site, content));
    conditions.markTrue('Deployed');
  },
});

export default program('site-controller', [sites]);
