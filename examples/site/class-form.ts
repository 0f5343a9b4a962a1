import { children, inject, injectable, lister, program } from 'keelson';
import type { Children, Lister, ReconcileContext } from 'keelson';
import { ConfigMap, Deployment } from 'keelson/kinds';
import { deploymentFor } from './deployment.js';
import { siteController, type Site } from './generated/site.js';

@injectable()
class SiteReconciler {
  constructor(
    @inject(lister(ConfigMap)) private readonly maps: Lister<ConfigMap>,
    @inject(children(Deployment)) private readonly deployments: Children<Deployment>,
  ) {}

  async reconcile(site: Site, { conditions }: ReconcileContext<'ContentFound' | 'Deployed'>): Promise<void> {
    const content = this.maps.get({ namespace: site.metadata.namespace, name: site.spec.content });
    if (!content) return conditions.markFalse('ContentFound', 'NotFound', `No ConfigMap ${site.spec.content}`);
    conditions.markTrue('ContentFound');
    await this.deployments.apply(deploymentFor(site, content));
    conditions.markTrue('Deployed');
  }
}

const sites = siteController({ conditions: ['ContentFound', 'Deployed'], reconciler: SiteReconciler });

export default program('site-controller', [sites]);
