import { ConfigMap, Deployment, ReplicaSet } from '@keelson/kube/kinds';
import { eventually } from '@keelson/testing';
import { expect, it } from 'vitest';
import { Site } from '../../examples/site/generated/site.js';
import { freshNamespace, install, repository, useControlPlane } from '../support/index.js';

let plane;
let admin;

useControlPlane((started) => ({ plane, admin } = started), { controllers: ['deployment'] });

it.each([
  { form: 'function', entry: 'examples/site/main.ts' },
  { form: 'class', entry: 'examples/site/main-class.ts' },
])('the $form form follows its content, rolls the pods and repairs drift', async ({ entry }) => {
  const controller = await (await install(plane, entry)).start();
  const namespace = await freshNamespace(plane);
  const [site, pages] = ['hello', 'hello-pages'].map((name) => ({ namespace, name }));
  const [sites, maps, deployments] = [Site, ConfigMap, Deployment].map((kind) => admin.client(kind));
  const ready = (want) =>
    eventually(async () => {
      expect((await sites.get(site)).status.conditions.find(({ type }) => type === 'Ready')).toMatchObject(want);
    });
  const scaled = (replicas) =>
    eventually(async () => expect((await deployments.get(site)).spec.replicas).toBe(replicas));
  const rollouts = (count) =>
    eventually(async () => {
      const names = await plane.kubectl(['get', ReplicaSet.plural, '-n', namespace, '-o', 'name']);
      expect(names.split('\n').filter(Boolean)).toHaveLength(count);
    });

  await sites.create({ metadata: site, spec: { content: pages.name } });
  await ready({ status: 'False', reason: 'NotFound', message: 'No ConfigMap hello-pages' });
  expect(await deployments.get(site)).toBeUndefined();

  await plane.kubectl(['apply', '-n', namespace, '-f', `${repository}/examples/site/sample.yaml`]);
  await ready({ status: 'True' });
  await rollouts(1);
  const first = await deployments.get(site);
  expect(first.metadata.ownerReferences).toMatchObject([{ kind: 'Site', name: 'hello', controller: true }]);

  // The scaling shows that a run has followed the new label, which is not content.
  await maps.patch(pages, { metadata: { labels: { team: 'web' } } });
  await sites.patch(site, { spec: { replicas: 2 } });
  await scaled(2);
  expect((await deployments.get(site)).spec.template).toEqual(first.spec.template);

  await maps.patch(pages, { data: { 'index.html': 'Goodbye' } });
  await rollouts(2);
  await maps.patch(pages, { binaryData: { 'icon.png': 'AAEC' } });
  await rollouts(3);

  await deployments.patch(site, { spec: { replicas: 7 } });
  await scaled(2);

  await maps.delete(pages);
  await ready({ status: 'False', reason: 'NotFound' });
  await sites.delete(site);
  expect(await controller.stop()).toBe(0);
  expect(controller.logs.filter(({ level }) => level === 'error')).toEqual([]);
});
