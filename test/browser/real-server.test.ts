// The bundled bindings and the Site example, on an API server whose defaults, field managers and outages are real.
import { join } from 'node:path';
import { ConfigMap, Deployment } from '@keelson/kube/kinds';
import { describe, expect, it } from 'vitest';
import { binding, deployment, labelled, secret } from '../bindings/fixtures/objects.js';
import { freshNamespace, listOf, repository, shell, startController, useControlPlane } from '../support/index.js';
import { card, textOf, textsOf, useBrowser } from './use-browser.js';

const open = useBrowser();
let plane, admin;
useControlPlane((started) => ({ plane, admin } = started));

const apply = (namespace, ...objects) =>
  plane.kubectl(['apply', '-n', namespace, '-f', '-'], { input: listOf(objects) });
const hashOf = (kind, namespace, name) => `#/object?${new URLSearchParams({ kind, namespace, name }).toString()}`;
const dependencies = (page) => page.getByRole('group', { name: 'Depends on' });

describe('a Site', () => {
  async function started() {
    const namespace = await freshNamespace(plane);
    const { url } = await startController('examples/site/main.ts', {
      kubeconfig: plane.kubeconfig,
      args: ['--local', '--disable-ha', `--namespace=${namespace}`],
    });
    const kubectl = (words) => shell(plane, `kubectl --namespace=${namespace} ${words}`);
    const show = async () => {
      await kubectl(`apply -f ${join(repository, 'examples/site/sample.yaml')}`);
      return await open(`${url}/debug/${hashOf('Site', namespace, 'hello')}`, { expected: /404/ });
    };
    return { namespace, kubectl, show };
  }

  it('gives as causes only what happened to its child', async () => {
    const { namespace, kubectl, show } = await started();
    const page = await show();
    const causes = () => textOf(card(page, 'Runs'));
    await textOf(page.locator('.heading')).toMatch(/hello Ready$/);

    await kubectl('label deployment hello keelson.dev/program-');
    await causes().toContain(`Deployment ${namespace}/hello stopped matching keelson.dev/program=site-controller`);
    await causes().toContain('matched keelson.dev/program=site-controller again');
    await causes().not.toContain('was deleted');

    await admin
      .client(Deployment)
      .apply({ metadata: { namespace, name: 'hello' }, spec: { replicas: 1 } }, { fieldManager: 'other' });
    await causes().toContain('changed only in who manages its fields');

    await kubectl('delete deployment hello');
    await causes().toMatch(/hello was deleted (?!or)/);
  });

  it('does not call a Deployment missing that exists and is not its own', async () => {
    const { namespace, show } = await started();
    await apply(namespace, deployment('hello'));
    const page = await show();

    await dependencies(page)
      .getByRole('link', { name: `Deployment ${namespace}/hello Not watched` })
      .click();

    await textOf(page.locator('.heading')).toMatch(
      /Not watched It exists, but does not match keelson.dev\/program=site-controller\.$/,
    );
  });
});

describe('keelson-bindings', () => {
  const labels = { database: 'orders' };

  it("counts each of a binding's dependencies and cached objects once, and blames no pod label", async () => {
    const { url } = await startController('keelson-bindings', { kubeconfig: plane.kubeconfig });
    const namespace = await freshNamespace(plane);
    const cached = async () => (await (await fetch(`${url}/debug/api/overview`)).json()).objects;
    const before = await cached();
    await apply(namespace, secret(), ...Array.from({ length: 30 }, (_, n) => deployment(`app-${n}`, labels)));
    await apply(namespace, binding('db', labelled(labels)));
    await plane.kubectl(['wait', '-n', namespace, '--for=condition=Ready', 'googlecloudsqlbinding/db']);
    const page = await open(`${url}/debug/${hashOf('GoogleCloudSQLBinding', namespace, 'db')}`);

    await textsOf(dependencies(page).locator('.fold .name')).toEqual(['26 more']);
    await textOf(card(page, 'Runs')).toContain('spec.template.spec.initContainers');
    expect(await card(page, 'Runs').innerText()).not.toMatch(/template\.metadata\.labels|trimmed|Bytes/);
    await page.getByRole('link', { name: 'All keys' }).click();
    // The Secret and the binding are the other two. Leases come and go.
    const added = async () => Number(/(\d+) objects/.exec(await card(page, 'Informers').innerText())?.[1]) - before;
    await expect.poll(added).toSatisfy((count) => count >= 32 && count < 60);
    await page.getByRole('searchbox').fill('app-29');
    await textOf(card(page, 'Keys')).toContain(`${namespace}/db Uses Deployment ${namespace}/app-29`);
  });
});

it('keeps the last known state while the API server is down, and marks it as stale on every view', async () => {
  const namespace = await freshNamespace(plane);
  const data = { 'lease-duration': '4s', 'renew-deadline': '3s', 'retry-period': '1s' };
  await admin.client(ConfigMap).create({ metadata: { namespace, name: 'config-leader-election' }, data });
  const shop = await freshNamespace(plane);
  const options = {
    kubeconfig: plane.kubeconfig,
    args: ['--local', `--system-namespace=${namespace}`, `--namespace=${shop}`],
  };
  const [sites, bindings] = await Promise.all([
    startController('examples/site/main.ts', options),
    startController('keelson-bindings', options),
  ]);
  await apply(
    shop,
    deployment('hello'),
    secret(),
    binding('db', labelled({ database: 'orders' })),
    deployment('orders', { database: 'orders' }),
  );
  await plane.kubectl(['apply', '-n', shop, '-f', join(repository, 'examples/site/sample.yaml')]);
  const list = await open(`${sites.url}/debug/`);
  await textOf(card(list, 'Keys')).toContain('1 failing of 1 key');
  const object = await open(`${sites.url}/debug/${hashOf('Site', shop, 'hello')}`);
  const workload = await open(`${bindings.url}/debug/${hashOf('Deployment', shop, 'orders')}`);
  await textOf(card(workload, 'Bindings')).toMatch(/GoogleCloudSQLBinding \S+\/db .*cloudsql-proxy/);

  await plane.stopApiServer();

  await textOf(card(list, 'Controllers')).toContain('No known leader');
  for (const page of [list, object, workload]) {
    await textOf(page.getByRole('status', { name: 'Connection' })).toBe('Stale');
    await textOf(page.locator('.trouble')).toMatch(
      /^This is the last known state\. It went stale .* caches have no watch\. .*127\.0\.0\.1/,
    );
  }
  await textOf(card(list, 'Informers')).toMatch(/Stale for \d/);
  await textOf(card(list, 'Keys')).toMatch(/1 failing of 1 key.* Failing \S+\/hello .* No known owner/);
  await textOf(object.locator('main')).toMatch(/hello Failing .*No replica is known to own this key\./);
  await workload.reload();
  await textOf(card(workload, 'Bindings')).toMatch(/GoogleCloudSQLBinding \S+\/db .*cloudsql-proxy/);

  await plane.startApiServer();
  await textOf(list.getByRole('status', { name: 'Connection' })).toBe('Live');
});
