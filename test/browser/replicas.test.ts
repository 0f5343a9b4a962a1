// What the page says of objects that go, and of keys that another replica owns.
import { expect, it, onTestFinished } from 'vitest';
import { Site } from '../../examples/site/generated/site.js';
import { run } from './fixtures/run.js';
import { map, runOn, site } from './fixtures/shop.js';
import { card, textOf, textsOf, useBrowser } from './use-browser.js';

const open = useBrowser();
const rows = (page) => card(page, 'Keys').getByRole('listitem');
const key = (name) => ({ namespace: 'shop', name });

async function withStandby(objects) {
  const leader = await run(objects);
  const list = await open(`${leader.url}#/?controller=site`);
  await textOf(list.getByRole('row', { name: /^sitemap / })).toContain('Leader');
  const standby = await runOn(leader.server, { hostname: 'site-controller-1' });
  onTestFinished(() => standby.running.stop());
  return { leader, standby, list };
}

it('drops a failing object that is deleted, and marks its open pages on every replica', async () => {
  const { leader, standby, list } = await withStandby([
    site('a'),
    map('a-pages', { error: 'No origin' }),
    site('b'),
    map('b-pages'),
  ]);
  await textOf(card(list, 'Keys')).toContain('1 failing of 2 keys');
  const pages = [await open(leader.urlOf('Site', 'a')), await open(standby.urlOf('Site', 'a'), { expected: /404/ })];
  for (const page of pages) await textOf(card(page, 'Conditions')).toContain('Deployed');

  await leader.user.client(Site).delete(key('a'));

  await textOf(card(list, 'Keys').locator('header')).toBe('Keys 1 key');
  await textOf(rows(list)).toMatch(/^OK shop\/b /);
  for (const page of pages) {
    await textOf(page.locator('.heading')).toBe('Site example.com/v1 shop/a Deleted');
    expect(await card(page, 'Conditions').innerText()).not.toContain('Ready');
  }
});

it('names the finalizer that holds a deleted object', async () => {
  const held = site('a');
  held.metadata.finalizers = ['example.com/backup'];
  const { url, user } = await run([held, map('a-pages')]);
  const page = await open(`${url}#/?controller=site`);
  await textOf(rows(page)).toMatch(/^OK /);

  await user.client(Site).delete(key('a'));

  await textOf(rows(page)).toMatch(/^Deleting shop\/a Being deleted, and held by the finalizer example.com\/backup\./);
  await rows(page).getByRole('link').click();
  await textOf(page.locator('.heading')).toBe('Site example.com/v1 shop/a Being deleted');
  await textOf(page.locator('.notice')).toContain('held by the finalizer example.com/backup.');
});

it("shows on a standby each object's health, and what only the owner knows", async () => {
  const { standby } = await withStandby([site('a'), map('a-pages'), site('b')]);
  const page = await open(`${standby.url}#/?controller=site`);
  await textsOf(rows(page).locator('.badge')).toEqual(['Not Ready', 'OK']);

  await page.getByRole('searchbox').fill('not ready');

  await textOf(rows(page)).toMatch(/^Not Ready shop\/b No ConfigMap b-pages Owned by site-controller-0\S+ site$/);
  await rows(page).getByRole('link').click();
  await textsOf(page.getByRole('group', { name: 'Depends on' }).locator('.name')).toEqual(['Known only to the owner']);
  await textOf(card(page, 'Controller')).toContain('State Known only to the owner');
});
