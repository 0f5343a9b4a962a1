import { client, program, reconcilerFor } from 'keelson';
import { ConfigMap } from 'keelson/kinds';
import { expect, it, onTestFinished } from 'vitest';
import { map, route, runOn, site } from './fixtures/shop.js';
import { run } from './fixtures/run.js';
import { card, textOf, textsOf, useBrowser } from './use-browser.js';

const open = useBrowser();

const side = (page, name) => page.getByRole('group', { name });
const heading = (page) => page.getByRole('heading', { level: 1 });

it('draws a missing dependency, and then the run that its arrival causes', async () => {
  const { urlOf, user } = await run([site('web'), route('www', 'web')]);
  const page = await open(urlOf('Site', 'web'));
  const missing = side(page, 'Depends on').getByRole('link', { name: 'ConfigMap shop/web-pages Missing' });
  await textOf(card(page, 'Conditions')).toMatch(/ContentFound .*False NotFound No ConfigMap web-pages/);
  await textsOf(side(page, 'Wakes').locator('.name')).toContain('shop/www');

  await missing.click();
  await textOf(page.locator('.heading')).toBe('ConfigMap v1 shop/web-pages Not found');
  await side(page, 'Wakes').getByRole('link', { name: 'shop/web' }).press('Enter');
  await textOf(page.locator('.heading')).toBe('Site example.com/v1 shop/web Not Ready No ConfigMap web-pages');

  await user.client(ConfigMap).apply(map('web-pages', { title: 'One' }));
  const runs = card(page, 'Runs').getByRole('listitem');
  const arrival = runs.filter({ hasText: 'ConfigMap shop/web-pages appeared' });
  await textOf(arrival).toMatch(/^Succeeded .*waited .*, ran .*Wrote .*Deployment shop\/web.*status of Site shop\/web/);
  await expect.poll(() => missing.count()).toBe(0);

  await arrival.locator('summary').click();
  await user.client(ConfigMap).apply(map('web-pages', { title: 'Two' }));
  await textOf(runs.filter({ hasText: 'data.title' })).toContain('ConfigMap shop/web-pages changed data.title');
  await textOf(arrival).toMatch(/Read .*ConfigMap shop\/web-pages/);
});

it('shows an error and the next retry', async () => {
  const { urlOf } = await run([site('web'), map('web-pages', { error: 'The origin answered 503' })]);
  const page = await open(urlOf('Site', 'web'));
  await textOf(card(page, 'Controller')).toMatch(/Next retry (now|in [\d.]+ s) Failures in a row [1-9]/);
  await textOf(card(page, 'Runs')).toMatch(/Failed .*The origin answered 503 Why A retry was due/);
});

it('folds many nodes, and counts those that the program leaves out', async () => {
  const { urlOf } = await run([map('common'), ...Array.from({ length: 60 }, (_, n) => site(`site-${n}`, 'common'))]);
  const page = await open(urlOf('ConfigMap', 'common'));
  const wakes = side(page, 'Wakes');
  await wakes.getByRole('button', { name: 'Unfold 55 more' }).press('Enter');
  await expect.poll(() => wakes.getByRole('link').count()).toBe(50);
  expect(await wakes.getByRole('img', { name: 'Not listed 10 more' }).count()).toBe(1);

  await page.keyboard.press('Space');
  await expect.poll(() => wakes.getByRole('link').count()).toBe(5);
});

it('shows markup in names and messages as text', async () => {
  const markup = `<img src=x onerror="document.title='ran'"><b>bold</b> &amp; #?%`;
  const { url, urlOf } = await run([site(markup, 'fails'), map('fails', { fatal: markup }), site('web', `${markup}!`)]);
  const page = await open(url);
  const injected = () => page.locator('main img, main b').count();
  await page.getByRole('searchbox').fill(`${markup}?`);
  await textOf(card(page, 'Keys')).toContain(`No key matches “${markup}?”.`);
  await page.getByRole('searchbox').fill('<b>');
  await textsOf(card(page, 'Keys').locator('small')).toEqual([
    markup,
    `No ConfigMap ${markup}!`,
    `Uses Site shop/${markup}`,
  ]);
  expect(await injected()).toBe(0);

  await page.getByRole('link', { name: `shop/${markup}` }).click();
  await textOf(heading(page)).toBe(`shop/${markup}`);
  await textsOf(card(page, 'Runs').locator('pre')).toContain(markup);
  expect(await injected()).toBe(0);

  await page.goto(urlOf('Site', 'web'));
  await textOf(card(page, 'Conditions')).toContain(`No ConfigMap ${markup}!`);
  await textsOf(side(page, 'Depends on').locator('title')).toContain(`ConfigMap shop/${markup}! Missing`);
  expect(await injected()).toBe(0);
});

it('lets no string become markup, even by mistake', async () => {
  const { url } = await run([]);
  const page = await open(url, { expected: /TrustedHTML/ });
  await expect(page.evaluate(() => (document.body.innerHTML = '<b>bold</b>'))).rejects.toThrow('TrustedHTML');
});

it('names the replica that owns a key', async () => {
  const { server, urlOf } = await run([site('web')]);
  await textOf(card(await open(urlOf('Site', 'web')), 'Controller')).toContain('Owner This replica');
  const standby = await runOn(server, { hostname: 'site-controller-1' });
  onTestFinished(() => standby.running.stop());

  const page = await open(standby.urlOf('Site', 'web'));
  await textOf(page.locator('.notice')).toMatch(/^site-controller-0\S* owns this key/);
  await page.getByRole('link', { name: 'All keys' }).click();
  await textOf(page.getByRole('row', { name: /^site / })).toContain('Standing by for site-controller-0');
});

it('warns of a key that keeps waking itself', async () => {
  const counter = reconcilerFor(ConfigMap)({
    name: 'counter',
    watch: { namespace: 'shop' },
    inject: { maps: client(ConfigMap, { verbs: ['update'] }) },
    reconcile: async (seen, { maps }) => void (await maps.update({ ...seen, data: { n: `${+seen.data.n + 1}` } })),
  });
  const { urlOf } = await run([map('count', { n: '0' })], {}, program('looping', [counter]));
  const page = await open(urlOf('ConfigMap', 'count'));
  await textOf(page.locator('.notice')).toMatch(/in a loop.* counter keeps waking itself at data\.n$/);
});

it("passes on the program's advice about an unknown object", async () => {
  const { urlOf } = await run([]);
  const page = await open(urlOf('Site', 'nobody'), { expected: /404/ });
  await textOf(page.locator('.notice')).toContain('This replica knows no Site shop/nobody.');
});

it.each([
  { width: 360, colorScheme: 'dark', background: 'rgb(13, 17, 23)' },
  { width: 800, colorScheme: 'light', background: 'rgb(245, 246, 248)' },
  { width: 1280, colorScheme: 'light', background: 'rgb(245, 246, 248)' },
])('fits the longest names in a $colorScheme window of $width', async ({ width, colorScheme, background }) => {
  const name = 'w'.repeat(253);
  const { url, urlOf } = await run([site(name, name), map(name, { fatal: 'e'.repeat(900) })]);
  const page = await open(url, { viewport: { width, height: 800 }, colorScheme });
  const overflow = () => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  await textOf(card(page, 'Keys')).toContain('eee');
  expect(await overflow()).toBeLessThanOrEqual(0);

  await page.goto(urlOf('Site', name));
  await textOf(card(page, 'Runs')).toContain('eee');
  expect(await overflow()).toBeLessThanOrEqual(0);
  expect(await page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor)).toBe(background);
});

it('comes back to an object with its focus, scroll position and unfolded graph', async () => {
  const { urlOf } = await run([map('common'), ...Array.from({ length: 30 }, (_, n) => site(`site-${n}`, 'common'))]);
  const page = await open(urlOf('ConfigMap', 'common'), { viewport: { width: 700, height: 500 } });
  const wakes = side(page, 'Wakes');
  await wakes.getByRole('button', { name: 'Unfold 25 more' }).click();
  const link = wakes.getByRole('link').nth(25);
  await link.focus();
  const state = () =>
    page.evaluate(() => [
      document.activeElement.getAttribute('aria-label'),
      scrollY,
      document.querySelectorAll('a.node').length,
    ]);
  const before = await state();
  expect(before).toEqual([expect.stringMatching(/^Site shop\/site-/), expect.toSatisfy((y) => y > 1000), 30]);
  await page.keyboard.press('Enter');
  await textOf(heading(page)).toMatch(/^shop\/site-/);
  expect(await page.evaluate(() => scrollY)).toBe(0);

  await page.goBack();

  await expect.poll(state).toEqual(before);
});
