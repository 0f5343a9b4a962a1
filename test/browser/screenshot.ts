// Takes the README's picture of the debug page: `npm run screenshot`.
import { join } from 'node:path';
import { Secret } from 'keelson/kinds';
import { eventually } from 'keelson/testing';
import { repository } from '../../scripts/workspace.js';
import { launchChromium } from './chromium.js';
import { map, route, runOn, secret, serverWith, site } from './fixtures/shop.js';

const server = serverWith([
  site('storefront', 'storefront-pages', { tls: 'storefront-tls' }),
  map('storefront-pages', { 'index.html': 'Hello' }),
  map('winter-sale', {}, { theme: 'storefront' }),
  secret('storefront-tls'),
  route('www', 'storefront'),
  route('checkout', 'storefront'),
]);
const browser = await launchChromium();
const { running, user, url, urlOf } = await runOn(server);
try {
  const page = await browser.newPage({ viewport: { width: 1200, height: 1010 } });
  const idle = (): Promise<void> =>
    eventually(async () => {
      const { keys } = await (await fetch(`${url}api/explain?kind=Site&namespace=shop&name=storefront`)).json();
      if (keys[0].state !== 'idle') throw new Error('The Site is still being reconciled.');
    });
  await page.goto(urlOf('Site', 'storefront'));
  await page.locator('.heading').getByText('Ready', { exact: true }).waitFor();
  server.seed(map('storefront-pages', { 'index.html': 'Welcome' }));
  await page.getByText('data["index.html"]').waitFor();
  await idle();
  await user.client(Secret).delete({ namespace: 'shop', name: 'storefront-tls' });
  await page.getByText('was deleted').waitFor();
  await page.locator('.heading').getByText('Not Ready').waitFor();
  await page.screenshot({ path: join(repository, 'docs/debug-page.png') });
} finally {
  await Promise.all([browser.close(), running.stop()]);
}
