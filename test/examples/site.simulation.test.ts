import { ConfigMap, Deployment } from '@keelson/kube/kinds';
import { simulate } from '@keelson/testing';
import { expect, it } from 'vitest';
import { deploymentFor } from '../../examples/site/deployment.js';
import app from '../../examples/site/function-form.js';
import { Site } from '../../examples/site/generated/site.js';
import { SEEDS } from '../../packages/testing/src/simulation/fixtures/seeds.js';

const key = (name) => ({ namespace: 'default', name });

it('keeps one Deployment for each Site, with the latest of the content that they share', async () => {
  const { runs } = await simulate({
    controllers: app,
    seeds: SEEDS,
    quietMs: 200_000,
    async scenario(user) {
      const [sites, maps, deployments] = [Site, ConfigMap, Deployment].map((kind) => user.client(kind));
      await sites.create({ metadata: key('shop'), spec: { content: 'pages' } });
      await maps.create({ metadata: key('pages'), data: { 'index.html': 'first' } });
      await sites.create({ metadata: key('blog'), spec: { content: 'pages' } });
      await user.settle();
      await deployments.patch(key('shop'), { spec: { replicas: 7 } });
      await maps.patch(key('pages'), { data: { 'index.html': 'second' } });
      await sites.patch(key('shop'), { spec: { replicas: 2 } });
      await sites.delete(key('blog'));
      await deployments.delete(key('shop'));
    },
    invariants: {
      atEnd: {
        'the Site that is left is Ready, and serves the latest content'({ get, list }) {
          const site = get(Site, key('shop'));
          expect(site.status.conditions).toContainEqual(expect.objectContaining({ type: 'Ready', status: 'True' }));
          expect(list(Deployment)).toMatchObject([deploymentFor(site, get(ConfigMap, key('pages')))]);
        },
      },
    },
  });
  expect(runs).toBe(SEEDS);
});
