import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { unescape } from 'node:querystring';
import { readPage } from './page.js';

/** Relative links of these pages that lead to no file, or to no heading in it. Other sites are not asked. */
export function linkProblems(root: string, pages: readonly string[]): string[] {
  return pages.flatMap((page) =>
    readPage(join(root, page)).links.flatMap(({ line, url }) => {
      if (/^([a-z][a-z\d+.-]*:|\/\/)/i.test(url)) return [];
      const [path, anchor] = url.split('#').map((part) => unescape(part));
      const target = path ? join(path.startsWith('/') ? '.' : dirname(page), path) : page;
      if (!existsSync(join(root, target))) return [`${page}:${line}: ${url}: there is no ${target}.`];
      if (!anchor || !target.endsWith('.md') || readPage(join(root, target)).anchors.has(anchor)) return [];
      return [`${page}:${line}: ${url}: ${target} has no such heading.`];
    }),
  );
}
