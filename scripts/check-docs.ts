// Compiles the manual's snippets, and follows its relative links.
import { cpSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { genCommand } from '@keelson/codegen';
import { linkProblems } from './check-docs/links.js';
import { snippetProblems } from './check-docs/snippets.js';
import { report, repository } from './workspace.js';

/** Snippets may import the code that is generated for these. */
const CRDS = ['examples/site/site.crd.yaml', 'scripts/check-docs/fixtures'];

process.chdir(repository);
const manual = readdirSync('docs').filter((name) => name.endsWith('.md'));
const pages = ['README.md', ...manual.map((name) => `docs/${name}`)];
const project = mkdtempSync(join(tmpdir(), 'keelson-docs-'));
try {
  const quiet = { writeOut: (): void => {} };
  cpSync('examples/site/deployment.ts', join(project, 'src/deployment.ts'));
  await genCommand()
    .configureOutput(quiet)
    .parseAsync([...CRDS, '--out', join(project, 'src/generated')], { from: 'user' });
  report([...linkProblems(repository, pages), ...snippetProblems(repository, pages, project)]);
} finally {
  rmSync(project, { recursive: true, force: true });
}
