import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const RELEASE = '76fe9dd';

const git = (...args: string[]): string => execFileSync('git', args, { encoding: 'utf8' });

/** Writes the released manual into `root`, and returns its pages. A program that follows them must keep compiling. */
export function releasedPages(root: string): string[] {
  const paths = git('ls-tree', '-r', '--name-only', RELEASE, 'README.md', 'docs').split('\n');
  return paths
    .filter((path) => path.endsWith('.md'))
    .map((path) => {
      const page = join(RELEASE, path);
      mkdirSync(dirname(join(root, page)), { recursive: true });
      writeFileSync(join(root, page), git('show', `${RELEASE}:${path}`));
      return page;
    });
}
