import { join } from 'node:path';
import { startFaultProxy } from '@keelson/testing';
import { it, onTestFinished } from 'vitest';
import { repository, startController, useControlPlane } from '../support/index.js';
import { card, textOf, useBrowser } from './use-browser.js';

const open = useBrowser();
let plane;
useControlPlane((started) => ({ plane } = started));

it("a bundled program shows a workload's bindings, and caches that have lost a real API server", async () => {
  const proxy = await startFaultProxy(plane);
  onTestFinished(() => proxy.stop());
  const { url } = await startController('keelson-bindings', { kubeconfig: proxy.kubeconfig });
  await plane.kubectl(['apply', '-f', join(repository, 'examples/cloudsql')]);
  const page = await open(`${url}/debug/`);

  await card(page, 'Keys').getByRole('link', { name: 'default/orders-db' }).click();
  await page
    .getByRole('group', { name: 'Depends on' })
    .getByRole('link', { name: /^Deployment.*orders/ })
    .click();
  await textOf(card(page, 'Bindings')).toMatch(/GoogleCloudSQLBinding default\/orders-db .*cloudsql-proxy/);

  await page.getByRole('link', { name: 'All keys' }).click();
  proxy.refuse();
  await textOf(card(page, 'Informers')).toMatch(/Stale for \d/);
});
