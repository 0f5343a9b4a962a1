import { readFileSync } from 'node:fs';
import GithubSlugger from 'github-slugger';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { toString } from 'mdast-util-to-string';
import { visit } from 'unist-util-visit';

export interface Snippet {
  readonly extension: 'ts' | 'js';
  /** The line of its opening fence. */
  readonly line: number;
  readonly code: string;
}

export interface Page {
  readonly snippets: Snippet[];
  readonly links: { readonly line: number; readonly url: string }[];
  /** As GitHub derives them from the headings. */
  readonly anchors: Set<string>;
}

const EXTENSIONS = new Map<string | undefined, Snippet['extension']>([
  ['ts', 'ts'],
  ['typescript', 'ts'],
  ['js', 'js'],
  ['javascript', 'js'],
]);

export function readPage(path: string): Page {
  const page: Page = { snippets: [], links: [], anchors: new Set() };
  const slugger = new GithubSlugger();
  visit(fromMarkdown(readFileSync(path, 'utf8')), (node) => {
    const line = node.position?.start.line ?? 0;
    if (node.type === 'heading') page.anchors.add(slugger.slug(toString(node)));
    if ('url' in node) page.links.push({ line, url: node.url });
    if (node.type !== 'code') return;
    const extension = EXTENSIONS.get(node.lang?.toLowerCase());
    if (extension) page.snippets.push({ extension, line, code: node.value });
  });
  return page;
}
