// Writes api/ and docs/api/ from what `npm run build` made, or with --check fails if they differ from it.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { differences } from './api/compare.js';
import { reportExports } from './api/exports.js';
import { reportFlags } from './api/flags.js';
import { apiReference, filesIn } from './api/reference.js';
import { readManifest, readPackages, report, repository } from './workspace.js';

const NOTICE = '<!-- Written by `npm run api`. See docs/compatibility.md before you change or remove anything. -->';
const { exports = {}, bin = {} } = readManifest(repository);
const entries = new Map(
  Object.entries(exports).flatMap(([subpath, target]) =>
    typeof target === 'object' ? [[posix.join('keelson', subpath), join(repository, target.types)]] : [],
  ),
);
const { reports, problems } = reportExports({
  dist: join(repository, 'dist'),
  entries,
  // What cli promises is its commands and flags, which are reported below.
  packages: [...readPackages(repository).keys()].filter((name) => name !== 'cli'),
});
for (const [name, file] of Object.entries(bin))
  reports.set(`${name}.flags.md`, reportFlags(name, join(repository, file)));
const current = new Map([...reports].map(([name, text]) => [name, `${NOTICE}\n\n${text}\n`]));

const reference = apiReference();
problems.push(...reference.problems);

const outputs = new Map([['api', current]]);
if (reference.problems.length === 0) outputs.set('docs/api', reference.pages);
for (const [path, files] of outputs) {
  const folder = join(repository, path);
  if (process.argv.includes('--check')) {
    const diffs = differences(filesIn(folder), files);
    if (diffs.length > 0)
      problems.push(...diffs, `${path} is out of date. If no program breaks by that, run \`npm run api\`.`);
  } else {
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder);
    for (const [name, text] of files) writeFileSync(join(folder, name), text);
  }
}
report(problems);
