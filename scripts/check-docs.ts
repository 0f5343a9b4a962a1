// Compiles the snippets of today's manual and of the released one, and follows relative links.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { genCommand } from '../packages/cli/src/gen/command.js';
import { sourceFiles } from '../packages/cli/src/init/sources.js';
import { linkProblems } from './check-docs/links.js';
import { releasedPages } from './check-docs/released.js';
import { snippetProblems } from './check-docs/snippets.js';
import { report, repository } from './workspace.js';

/** Snippets may import the code that is generated for these, and the files of `keelson init`. */
const CRDS = ['examples/site/site.crd.yaml', 'scripts/check-docs/fixtures'];

process.chdir(repository);
const manual = readdirSync('docs').filter((name) => name.endsWith('.md'));
const pages = ['README.md', 'CONTRIBUTING.md', ...manual.map((name) => `docs/${name}`)];
/** The links of every page are followed, except in what is generated. */
const tracked = execFileSync('git', ['ls-files', '*.md', ':!docs/api', ':!api'], { encoding: 'utf8' })
  .trim()
  .split('\n');
const project = mkdtempSync(join(tmpdir(), 'keelson-docs-'));
const released = mkdtempSync(join(tmpdir(), 'keelson-released-'));
try {
  const manifest = JSON.stringify({ type: 'module', version: '0.1.0' });
  for (const [path, text] of Object.entries({ ...sourceFiles('greeter', 'example.com'), 'package.json': manifest })) {
    mkdirSync(dirname(join(project, path)), { recursive: true });
    writeFileSync(join(project, path), text);
  }
  const quiet = { writeOut: (): void => {} };
  cpSync('examples/site/deployment.ts', join(project, 'src/deployment.ts'));
  cpSync('examples/site/function-form.ts', join(project, 'src/site.ts'));
  await genCommand()
    .configureOutput(quiet)
    .parseAsync([...CRDS, join(project, 'crds'), '--out', join(project, 'src/generated')], { from: 'user' });
  report([
    ...linkProblems(repository, [...new Set([...pages, ...tracked])]),
    ...snippetProblems(repository, pages, project),
    ...snippetProblems(released, releasedPages(released), project),
  ]);
} finally {
  for (const folder of [project, released]) rmSync(folder, { recursive: true, force: true });
}
