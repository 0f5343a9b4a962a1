import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { KeelsonError } from '@keelson/kube';
import { buildImage } from '@keelson/testing';
import { run, write } from '../../../scripts/install/shell.js';
import { findNode24, findValkey } from '../../../scripts/tools.js';
import { readManifest, repository } from '../../../scripts/workspace.js';
import { bundled } from '../../support/bundled.js';

const RELEASE = '76fe9dd';
const folder = join(repository, '.cache/node');

/** The program that is built with the release. Its digest names the release's folder, so an edit leads to a new build. */
const CACHES_SOURCES = ['caches.ts', 'caches-main.ts'].map((file) => join(repository, 'test/node/fixtures', file));
const digest = createHash('sha256')
  .update(CACHES_SOURCES.map((file) => readFileSync(file, 'utf8')).join(''))
  .digest('hex');
const releaseFolder = join(folder, `${RELEASE}-${digest.slice(0, 8)}`);

export interface Image {
  readonly name: string;
  readonly archive: string;
}

/** From the repository's Dockerfile, under the name that the shipped manifests use. */
export const keelsonImage: Image = {
  name: `keelson:${readManifest(repository).version}`,
  archive: join(folder, 'keelson.tar'),
};
/** The programs of `fixtures/`, and the Site controller, in `/app`. Its entry point stands in for the Cloud SQL proxy. */
export const fixturesImage: Image = { name: 'fixtures:1', archive: join(folder, 'fixtures.tar') };
/** `keelson-bindings`, `/app/site.mjs` and `/app/caches.mjs`, all built with the first release. */
export const releaseImage: Image = { name: `keelson:${RELEASE}`, archive: join(releaseFolder, 'image.tar') };
/** The first release's manifests for that image, in the folders `bindings`, `site` and `caches`. */
export const releaseManifests: string = join(releaseFolder, 'config');

/** `valkey-server` and `valkey-cli`, from conda-forge. */
export const valkeyImage: Image = { name: 'valkey:9', archive: join(folder, 'valkey.tar') };

const FIXTURES = {
  application: 'test/node/fixtures/application.ts',
  caches: 'test/node/fixtures/caches-main.ts',
  proxy: 'test/node/fixtures/cloud-sql-proxy.ts',
  site: 'examples/site/main.ts',
  valkey: 'examples/valkey/main.ts',
};

async function build({ name, archive }: Image, context: string): Promise<void> {
  console.log(`Building ${name}`);
  await buildImage({ context, name, out: archive, node: findNode24() });
}

/** An image of the files of a folder, which it leaves with a Dockerfile. */
async function buildOfFiles(image: Image, context: string, ...instructions: string[]): Promise<void> {
  const lines = ['ARG NODE_IMAGE', 'FROM ${NODE_IMAGE}', 'COPY . /app/', ...instructions, 'USER 65532:65532'];
  await build(image, write(context, { Dockerfile: lines.join('\n') }));
  rmSync(context, { recursive: true });
}

async function buildFixtures(): Promise<void> {
  const context = join(folder, 'fixtures');
  for (const [name, entry] of Object.entries(FIXTURES)) cpSync(await bundled(entry), join(context, `${name}.mjs`));
  await buildOfFiles(fixturesImage, context, 'ENTRYPOINT ["node", "/app/proxy.mjs"]');
}

async function buildValkey(): Promise<void> {
  const [prefix, context] = [dirname(dirname(findValkey())), join(folder, 'valkey')];
  // The programs find their libraries relative to themselves. The base image has the C library, but not its `librt`.
  const files = ['bin/valkey-server', 'bin/valkey-cli', 'lib/libssl.so.3', 'lib/libcrypto.so.3'];
  for (const file of files) cpSync(join(prefix, file), join(context, file), { dereference: true });
  const [, librt] = /librt\.so\.1 => (\S+)/.exec(run(prefix, 'ldd', 'bin/valkey-server')) ?? [];
  if (librt) cpSync(librt, join(context, 'lib/librt.so.1'), { dereference: true });
  await buildOfFiles(valkeyImage, context, 'ENV PATH=/app/bin:/bin');
}

function checkOutRelease(checkout: string): void {
  rmSync(checkout, { recursive: true, force: true });
  mkdirSync(checkout, { recursive: true });
  try {
    execFileSync('git', ['archive', `--output=${checkout}/source.tar`, RELEASE], { cwd: repository });
  } catch (cause) {
    throw new KeelsonError(`This clone lacks the commit ${RELEASE}. Run: git fetch --unshallow`, { cause });
  }
  run(checkout, 'tar', '--extract', '--file=source.tar');
}

async function buildRelease(): Promise<void> {
  if (existsSync(releaseImage.archive)) return;
  const [checkout, context] = [join(releaseFolder, 'source'), join(releaseFolder, 'files')];
  checkOutRelease(checkout);
  run(checkout, 'npm', 'ci', '--ignore-scripts', '--no-audit', '--no-fund', '--prefer-offline');
  run(checkout, 'npm', 'run', 'build:bin');
  const keelson = (...args: string[]): string => run(checkout, 'node', 'dist/bin/keelson.js', ...args);
  const manifests = (...args: string[]): string => keelson('manifests', `--image=${releaseImage.name}`, ...args);
  for (const file of CACHES_SOURCES) cpSync(file, join(checkout, basename(file)));
  keelson('build', 'caches-main.ts', '--conditions=keelson-source');
  manifests('keelson-bindings', `--out=${releaseManifests}/bindings`);
  manifests('examples/site/dist/main.js', '--command=/app/site.mjs', `--out=${releaseManifests}/site`);
  manifests('dist/caches-main.mjs', '--command=/app/caches.mjs', `--out=${releaseManifests}/caches`);
  cpSync(join(checkout, 'dist/caches-main.mjs'), join(context, 'caches.mjs'));
  cpSync(join(checkout, 'dist/bin/keelson-bindings.js'), join(context, 'bindings.mjs'));
  cpSync(join(checkout, 'examples/site/dist/main.js'), join(context, 'site.mjs'));
  rmSync(checkout, { recursive: true });
  await buildOfFiles(releaseImage, context, 'RUN ln -s /app/bindings.mjs /usr/local/bin/keelson-bindings');
}

export async function buildImages(): Promise<void> {
  await Promise.all([build(keelsonImage, repository), buildFixtures().then(buildValkey).then(buildRelease)]);
}
