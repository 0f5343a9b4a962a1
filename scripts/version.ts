// `lerna version` runs this after it has changed every package.json. It puts the new version in the other files that
// name one, and adds them to the release's commit.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { readManifest, repository } from './workspace.js';

process.chdir(repository);
const { version } = readManifest(repository);
const manual = readdirSync('docs').filter((name) => name.endsWith('.md'));
const pages = ['README.md', ...manual.map((name) => `docs/${name}`)];

function update(file: string, pattern: RegExp): void {
  writeFileSync(file, readFileSync(file, 'utf8').replaceAll(pattern, version));
}

update('helm/plugin.yaml', /(?<=^version: ).+/gm);
// The names of the image and of the tarball.
for (const page of pages) update(page, /(?<=\bkeelson:)\d[\w.-]*\w|(?<=\bkeelson-)\d\S*(?=\.tgz)/g);
execFileSync('npm', ['run', '--silent', 'generate'], { stdio: 'inherit' });
execFileSync('git', ['add', '--', 'charts', 'config', 'helm', ...pages], { stdio: 'inherit' });
