// Installs Keelson outside the checkout in each way that a user can, and uses it as they would. The git install and
// the trial release are of the last commit. Arguments choose among the parts; without any, all run.
import { ok } from 'node:assert';
import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { startControlPlane } from '@keelson/testing';
import { Sandbox } from '../packages/testing/src/process/sandbox.js';
import { checkDev } from './install/dev.js';
import { checkLibrary, checkPlainJavaScript, type Stage } from './install/library.js';
import { checkPackages } from './install/packages.js';
import { checkDockerfile, checkProject } from './install/project.js';
import { checkRelease } from './install/release.js';
import { proved, run } from './install/shell.js';
import { repository } from './workspace.js';

const PARTS = ['tarball', 'git', 'checkout', 'packages', 'release'];
const MAX_TARBALL_MB = 5;
const parts = process.argv.length > 2 ? process.argv.slice(2) : PARTS;
ok(
  parts.every((part) => PARTS.includes(part)),
  `Choose among ${PARTS.join(', ')}.`,
);

const sandbox = await Sandbox.open();
const at = (name: string): string => join(sandbox.folder, name);

async function fromTarball(tarball: string, stage: Stage): Promise<void> {
  const [user, project] = [at('from-tarball'), at("Zoë's 1st controller")];
  await checkLibrary(user, tarball, stage);
  rmSync(tarball);
  run(user, 'node_modules/.bin/keelson', 'init', project);
  await checkPlainJavaScript(user, project, stage);
  rmSync(user, { recursive: true });
  checkProject(project);
  await checkDockerfile(project, at('image'), stage);
  await checkDev(project, stage);
}

async function fromGit(stage: Stage): Promise<void> {
  const [user, project] = [at('from-git'), at('made-from-git')];
  const commit = run(repository, 'git', 'rev-parse', 'HEAD');
  await checkLibrary(user, `git+${pathToFileURL(repository).href}#${commit}`, stage);
  run(user, 'node_modules/.bin/keelson', 'init', project, '--group', 'git.example.org');
  rmSync(user, { recursive: true });
  checkProject(project);
}

try {
  // Packing also builds the checkout, which the other parts need.
  const tarball = at(run(sandbox.folder, 'npm', 'pack', '--silent', repository));
  const megabytes = statSync(tarball).size / 1e6;
  ok(megabytes < MAX_TARBALL_MB, `The tarball has ${megabytes.toFixed(2)} MB. Keep it under ${MAX_TARBALL_MB}.`);
  proved(`the tarball has ${megabytes.toFixed(2)} MB`);
  const plane = await startControlPlane();
  try {
    if (parts.includes('tarball')) await fromTarball(tarball, { plane, sandbox });
    if (parts.includes('git')) await fromGit({ plane, sandbox });
  } finally {
    await plane.stop();
  }
  if (parts.includes('checkout')) {
    run(sandbox.folder, join(repository, 'dist/bin/keelson.js'), 'init', 'made-from-checkout');
    checkProject(at('made-from-checkout'));
  }
  if (parts.includes('packages')) checkPackages(at('packages'));
  if (parts.includes('release')) checkRelease(at('release'));
} finally {
  await sandbox.close();
}
