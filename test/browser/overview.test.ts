import { program, reconcilerFor } from 'keelson';
import { ConfigMap } from 'keelson/kinds';
import { expect, it, onTestFinished } from 'vitest';
import { findChromium } from './chromium.js';
import { map, runOn, site } from './fixtures/shop.js';
import { run } from './fixtures/run.js';
import { card, textOf, textsOf, useBrowser } from './use-browser.js';

const open = useBrowser();

const three = () => [site('a'), map('a-pages'), site('b'), site('c'), map('c-pages', { fatal: 'No such origin' })];
const siteKeys = '#/?search=shop%2F';
const links = (page) => card(page, 'Keys').getByRole('link');

it('shows controllers, informers, and keys with the failing ones first', async () => {
  const { url } = await run(three());
  const page = await open(url.slice(0, -1) + siteKeys);

  await textsOf(links(page)).toEqual(['shop/c', 'shop/b', 'shop/a']);
  await textsOf(card(page, 'Keys').locator('.badge')).toEqual(['Failing', 'Not Ready', 'OK']);
  await textOf(card(page, 'Keys')).toMatch(/1 failing of 3 keys.*No such origin.*No ConfigMap b-pages/);
  await textOf(page.getByRole('row', { name: 'routes' })).toBe('routes Service 0 0 / 8 0 0 0.0/s Leader');
  await textOf(page.getByRole('row', { name: /^site / }).locator('[data-label=Errors]')).toMatch(/^[1-9]/);
  await textOf(card(page, 'Informers')).toContain('sites.example.com 3 Current');
  await expect.poll(() => page.title()).toBe('site-controller · Keelson');
});

it('follows changes and draws their rate, without disturbing focus, selection or scroll', async () => {
  const { url, server } = await run(three());
  const page = await open(url + siteKeys, { viewport: { width: 1100, height: 400 } });
  await textsOf(links(page)).toEqual(['shop/c', 'shop/b', 'shop/a']);
  await page.getByText('No such origin').selectText();
  const state = () => page.evaluate(() => [document.activeElement.textContent, String(getSelection()), scrollY]);
  await links(page)
    .last()
    .evaluate((link) => link.focus());
  const before = await state();
  expect(before).toEqual(['shop/a', 'No such origin', expect.toSatisfy((y) => y > 0)]);

  // Not Ready no longer, so its row passes the one that has the focus.
  server.seed(map('b-pages'));

  await textsOf(links(page)).toEqual(['shop/c', 'shop/a', 'shop/b']);
  expect(await state()).toEqual(before);
  const bars = page.getByRole('row', { name: /^site / }).locator('.runs');
  await expect.poll(() => bars.getAttribute('d')).toMatch(/^M\d/);
});

it('keeps the focus on a key that moves to the top, even in a browser without moveBefore', async () => {
  const { url, server } = await run(['a', 'b', 'c', 'd'].flatMap((name) => [site(name), map(`${name}-pages`)]));
  const page = await open(url + siteKeys);
  await page.addInitScript(() => delete Element.prototype.moveBefore);
  await page.reload();
  await textsOf(card(page, 'Keys').locator('.badge')).toEqual(['OK', 'OK', 'OK', 'OK']);
  await links(page).last().focus();

  server.seed(map('d-pages', { fatal: 'No such origin' }));

  await textOf(links(page).first()).toBe('shop/d');
  await textOf(page.locator('a:focus')).toBe('shop/d');
});

it('searches and pages 50,000 keys by keyboard, in a small document', async () => {
  const maps = reconcilerFor(ConfigMap)({
    watch: { namespace: 'shop' },
    reconcile({ metadata }) {
      if (metadata.name === 'map-49999') throw new Error('The last one fails');
    },
  });
  const objects = Array.from({ length: 50_000 }, (_, index) => map(`map-${String(index).padStart(5, '0')}`));
  const { url } = await run(objects, {}, program('many', [maps]));
  const page = await open(url);
  await textOf(card(page, 'Keys')).toMatch(/1 failing of 50,000 keys.*Page 1 of 2,000/);
  await textOf(links(page).first()).toBe('shop/map-49999');
  expect(await page.locator('*').count()).toBeLessThan(500);

  await page.getByRole('button', { name: 'Next' }).press('Enter');
  await textOf(links(page).first()).toBe('shop/map-00024');
  await page.keyboard.type('/map-3141');
  await textsOf(links(page)).toEqual(Array.from({ length: 10 }, (_, digit) => `shop/map-3141${digit}`));
  await page.keyboard.type('x');
  await textOf(card(page, 'Keys')).toContain('No key matches “map-3141x”.');

  await page.goto(`${url}#/?page=9999`);
  await textOf(links(page).last()).toBe('shop/map-49998');
});

it('comes back to the list as it was left', async () => {
  const { url } = await run(three());
  const page = await open(url, { viewport: { width: 1100, height: 400 } });
  await page.getByRole('searchbox').fill('shop/');
  await textsOf(links(page)).toEqual(['shop/c', 'shop/b', 'shop/a']);
  await links(page).last().focus();
  const scroll = await page.evaluate(() => scrollY);
  await page.keyboard.press('Enter');
  await textOf(page.getByRole('heading', { level: 1 })).toBe('shop/a');

  await page.goBack();

  await textOf(page.locator('a:focus')).toBe('shop/a');
  expect([await page.getByRole('searchbox').inputValue(), await page.evaluate(() => scrollY)]).toEqual([
    'shop/',
    scroll,
  ]);
});

it('lists the keys of one controller, and opens the key of a sync controller', async () => {
  const { url } = await run(three());
  const page = await open(url);
  await page.getByRole('button', { name: 'sitemap' }).click();
  await expect.poll(() => links(page).count()).toBe(1);
  await links(page).click();
  await textOf(card(page, 'Runs')).toContain('Succeeded');
  await expect.poll(() => page.getByRole('group', { name: 'Depends on' }).getByRole('link').count()).toBe(3);
});

it('says when the program is unreachable, keeps what it had, and recovers', async () => {
  const { url, running, server } = await run(three());
  const page = await open(url + siteKeys, { expected: /Failed to load resource/ });
  const connection = page.getByRole('status', { name: 'Connection' });
  await textsOf(links(page)).toHaveLength(3);

  await running.stop();
  await textOf(connection).toBe('Unreachable');
  await textOf(page.getByRole('alert')).toContain('The program does not answer.');
  expect(await links(page).count()).toBe(3);

  server.seed(site('d'));
  const again = await runOn(server, { port: running.port });
  onTestFinished(() => again.running.stop());
  await textOf(connection).toBe('Live');
  await textsOf(links(page)).toHaveLength(4);
  await textsOf(page.getByRole('alert')).toEqual([]);
});

it('holds still while paused', async () => {
  const { url, server } = await run([]);
  const [paused, live] = [await open(`${url}#/?controller=routes`), await open(url + siteKeys)];
  await textOf(card(paused, 'Keys')).toContain('There is nothing to reconcile yet.');
  await paused.getByRole('button', { name: 'Pause' }).click();
  await textOf(paused.getByRole('status', { name: 'Connection' })).toBe('Paused');

  // The other page's updates mark the time in which this one would have had its own.
  for (const name of ['a', 'b', 'c']) {
    server.seed(site(name));
    await textsOf(links(live)).toContain(`shop/${name}`);
  }
  await textOf(card(paused, 'Informers')).toContain('sites.example.com 0 Current');
  await paused.getByRole('button', { name: 'Resume' }).click();
  await textOf(card(paused, 'Informers')).toContain('sites.example.com 3 Current');
});

it('says how to get a browser that is missing', () => {
  expect(() => findChromium({ PATH: '/nonexistent' })).toThrow('apt-get install chromium');
  expect(() => findChromium({ CHROMIUM: '/nonexistent/chromium' })).toThrow('not an executable file');
});
