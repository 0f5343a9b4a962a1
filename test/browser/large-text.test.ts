import { describe, expect, it } from 'vitest';
import { run } from './fixtures/run.js';
import { map, site } from './fixtures/shop.js';
import { card, textOf, useBrowser } from './use-browser.js';

/** The texts of the badges and tags that something else is drawn under, or that leave the window. */
function covering() {
  const textsIn = (root) => [...root.querySelectorAll('a.clip, h1, strong, th button, td.number, .caption, .name')];
  return [...document.querySelectorAll('.badge, .tag')]
    .filter((badge) => {
      const own = badge.getBoundingClientRect();
      const overlaps = (other) => {
        const { left, right, top, bottom } = other.getBoundingClientRect();
        return (
          Math.min(right, own.right) - Math.max(left, own.left) > 1 &&
          Math.min(bottom, own.bottom) - Math.max(top, own.top) > 1
        );
      };
      return own.right > innerWidth || textsIn(document.body).some(overlaps);
    })
    .map(({ textContent }) => textContent);
}

// Chromium's two settings for larger text.
describe.each(['defaultFontSize=32', 'minimumFontSize=24'])('with %s', (setting) => {
  const open = useBrowser(`--blink-settings=${setting}`);

  it.each([800, 1280])('no badge covers a name in a window of %i', async (width) => {
    const name = 'a-site-with-a-rather-long-name';
    const { url, urlOf } = await run([site(name), site('b'), map('b-pages')]);
    const page = await open(url, { viewport: { width, height: 800 } });
    await textOf(card(page, 'Keys')).toContain('Not Ready');
    const fontSize = await page
      .locator('.keys .badge')
      .first()
      .evaluate((badge) => getComputedStyle(badge).fontSize);
    expect([fontSize, await page.evaluate(covering)]).toEqual(['24px', []]);

    await page.goto(urlOf('Site', name));
    await textOf(card(page, 'Dependencies')).toContain('Missing');
    await expect.poll(() => page.evaluate(covering)).toEqual([]);
  });
});
