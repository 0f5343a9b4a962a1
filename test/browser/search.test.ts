import { expect, it } from 'vitest';
import { run } from './fixtures/run.js';
import { map, secret, site } from './fixtures/shop.js';
import { card, textOf, textsOf, useBrowser } from './use-browser.js';

const open = useBrowser();
const links = (page) => card(page, 'Keys').getByRole('link');

async function openShop() {
  const hello = site('hello', 'front', { tls: 'certificate' });
  hello.metadata.labels = { team: 'Web' };
  const { url } = await run([
    hello,
    map('front'),
    secret('certificate'),
    site('blog'),
    site('down'),
    map('down-pages', { fatal: 'No origin' }),
  ]);
  const page = await open(`${url}#/?controller=site`);
  await textsOf(card(page, 'Keys').locator('.badge')).toEqual(['Failing', 'Not Ready', 'OK']);
  return page;
}

it('finds an object by what a kubectl user types', async () => {
  const page = await openShop();
  const searches = {
    'shop/hello': ['site/hello', 'sites.example.com/hello', 'kubectl get sites hello -n shop', '-l team=Web', 'ready'],
    'shop/blog': ['NotFound', 'blog-pages', 'cm/blog-pages', 'not ready blog'],
    'shop/down': ['failing', 'no origin'],
  };
  for (const [name, texts] of Object.entries(searches)) {
    for (const text of [...texts, '-n elsewhere']) {
      await page.getByRole('searchbox').fill(text);
      const found = async () =>
        (await page.locator('.keys').getAttribute('aria-busy')) === 'true'
          ? undefined
          : await links(page).allTextContents();
      await expect.poll(found, { message: text }).toEqual(text === '-n elsewhere' ? [] : [name]);
    }
  }
});

it('finds an object by a Secret or a workload that it uses, and says so', async () => {
  const page = await openShop();
  for (const [text, uses] of [
    ['certificate', 'Secret shop/certificate'],
    ['secret/certificate', 'Secret shop/certificate'],
    ['deploy/hello', 'Deployment shop/hello'],
  ]) {
    await page.getByRole('searchbox').fill(text);
    await textOf(card(page, 'Keys').getByRole('listitem')).toMatch(
      new RegExp(`^OK shop/hello Uses ${uses} site [\\w. ]+$`),
    );
  }
});

it('filters by state, keeps that in the address, and counts what is not Ready', async () => {
  const page = await openShop();
  await textOf(card(page, 'Keys').locator('header')).toBe('Keys 1 failing of 3 keys · 2 objects not Ready');

  await page.getByRole('combobox', { name: 'State' }).selectOption('Not Ready');
  await page.reload();

  await textsOf(links(page)).toEqual(['shop/down', 'shop/blog']);
});
