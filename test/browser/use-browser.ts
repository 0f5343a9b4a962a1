import type { Browser, BrowserContextOptions, Locator, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launchChromium } from './chromium.js';

interface OpenOptions extends BrowserContextOptions {
  /** The errors that this test brings about. */
  readonly expected?: RegExp;
}

/** Gives the function that opens a page. A test fails if its page logs an error, writes, or asks another origin. */
export function useBrowser(...flags: string[]): (url: string, options?: OpenOptions) => Promise<Page> {
  let browser: Browser;
  beforeAll(async () => void (browser = await launchChromium(...flags)));
  afterAll(() => browser?.close());
  return async (url, { expected, ...options } = {}) => {
    const page = await browser.newPage(options);
    const problems: string[] = [];
    page.on('pageerror', ({ message }) => problems.push(message));
    page.on('console', (message) => {
      if (['error', 'warning'].includes(message.type()) && !expected?.test(message.text()))
        problems.push(message.text());
    });
    page.on('request', (request) => {
      const line = `${request.method()} ${request.url()}`;
      if (!line.startsWith(`GET ${new URL(url).origin}/debug`)) problems.push(line);
    });
    onTestFinished(async () => {
      await page.close();
      expect(problems).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}

export const card = (page: Page, name: string): Locator => page.getByRole('region', { name, exact: true });

/** Waits on what a reader sees, with white space made single spaces. */
export const textOf = (locator: Locator) =>
  expect.poll(async () => (await locator.allInnerTexts()).join(' ').replace(/\s+/g, ' ').trim());

export const textsOf = (locator: Locator) => expect.poll(() => locator.allTextContents());
