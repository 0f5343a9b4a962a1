import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { repository, sourcesIn } from '../scripts/workspace.js';

/** The names that a file takes from the index of one of our packages, by import or by export. */
const namesIn = (file: string): string[] =>
  [...readFileSync(file, 'utf8').matchAll(/\{([^{}]*)\} from '@keelson\/\w+'/g)].flatMap(([, list = '']) =>
    list.split(',').flatMap((item) => /(?:type )?(\w+)/.exec(item)?.[1] ?? []),
  );

it.for(['bindings', 'secrets', 'gardener', 'kafka'])('builds %s of what any user can import', (name) => {
  const exported = ['index', 'testing'].flatMap((entry) => namesIn(join(repository, `src/${entry}.ts`)));
  const folder = join(repository, 'packages', name, 'src');
  const used = new Set(sourcesIn(folder).flatMap((file) => namesIn(join(folder, file))));
  expect(used).toContain('token');
  expect([...used].filter((one) => !exported.includes(one))).toEqual([]);
});
