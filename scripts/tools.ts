import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { KeelsonError } from '@keelson/kube';
import { findConda } from '../packages/testing/src/programs/conda.js';
import { executablesIn } from '../packages/testing/src/programs/host.js';
import { repository } from './workspace.js';

export const versionOf = (program: string): string => execFileSync(program, ['--version'], { encoding: 'utf8' }).trim();

/** The Kafka client does not run on the first releases of Node 24. */
export const findNode24 = (): string =>
  findTool('Node 24', 'node', 'nodejs=24', (path) => Number(/^v24\.(\d+)/.exec(versionOf(path))?.[1]) >= 6);

export const findJava = (least: number): string =>
  findTool(`Java ${least}`, 'java', 'openjdk=21', (path) => Number(/\d+/.exec(versionOf(path))?.[0]) >= least);

const KAFKA_VERSION = '4.4.0';

/** The command that runs a class of Apache Kafka. Maven fetches its jars once, from wherever its settings say. */
export function findKafka(): { java: string; classpath: string } {
  const java = findJava(17);
  const folder = join(toolsFolder(), `kafka-${KAFKA_VERSION}`);
  const listing = join(folder, 'classpath.txt');
  const read = (): string => (existsSync(listing) ? readFileSync(listing, 'utf8') : '');
  if (!read().split(delimiter).every(existsSync)) {
    console.error(`Fetching Apache Kafka ${KAFKA_VERSION} with Maven. This happens once.`);
    const artifact = (group: string, name: string, version: string): string =>
      `<groupId>${group}</groupId><artifactId>${name}</artifactId><version>${version}</version>`;
    const needed = [
      artifact('org.apache.kafka', 'kafka_2.13', KAFKA_VERSION),
      artifact('org.slf4j', 'slf4j-simple', '1.7.36'),
    ];
    const dependencies = needed.map((each) => `<dependency>${each}</dependency>`).join('');
    const pom = `<modelVersion>4.0.0</modelVersion>${artifact('dev.keelson', 'kafka', '1')}<dependencies>${dependencies}</dependencies>`;
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, 'pom.xml'), `<project>${pom}</project>`);
    const args = ['--batch-mode', '--quiet', 'dependency:build-classpath', `-Dmdep.outputFile=${listing}`];
    const env = { ...process.env, JAVA_HOME: dirname(dirname(realpathSync(java))) };
    execFileSync(
      findTool('Maven', 'mvn', 'maven', () => true),
      args,
      { cwd: folder, env, stdio: ['ignore', 2, 2] },
    );
  }
  return { java, classpath: read() };
}

export const findPrometheus = (): string => findTool('Prometheus', 'prometheus', 'prometheus', () => true);

export const findValkey = (): string =>
  findTool('Valkey', 'valkey-server', 'valkey-server', (path) => existsSync(join(path, '../../conda-meta')));

export const findHelm4 = (): string =>
  findTool('Helm 4', 'helm', 'kubernetes-helm=4', (path) =>
    execFileSync(path, ['version', '--short'], { encoding: 'utf8' }).startsWith('v4.'),
  );

/** Passes on this process's arguments, and takes over the exit code. */
export function runVitestOnNode24(config: string): void {
  const node = findNode24();
  const args = ['node_modules/vitest/vitest.mjs', 'run', `--config=${config}`, ...process.argv.slice(2)];
  const { status } = spawnSync(node, args, {
    cwd: repository,
    env: { ...process.env, PATH: `${dirname(node)}${delimiter}${process.env['PATH']}` },
    stdio: 'inherit',
  });
  process.exitCode = status ?? 1;
}

export function toolsFolder(): string {
  const { env } = process;
  return join(env['KEELSON_CACHE_DIR'] || join(env['XDG_CACHE_HOME'] || join(homedir(), '.cache'), 'keelson'), 'tools');
}

/** Looks on `PATH`, then in the cache, which it fills from conda-forge. */
function findTool(title: string, program: string, condaPackage: string, suits: (path: string) => boolean): string {
  const { env } = process;
  const prefix = join(toolsFolder(), condaPackage.replace('=', '-'));
  const found = executablesIn([...(env['PATH'] ?? '').split(delimiter), join(prefix, 'bin')], program).find(suits);
  if (found) return found;
  const conda = findConda({ env, progress: process.stderr });
  if (!conda) throw new KeelsonError(`This needs ${title}. Put it on PATH, or install micromamba to fetch it.`);
  console.error(`Installing ${title} from conda-forge. This happens once.`);
  const options = ['--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  execFileSync(conda, ['create', ...options, condaPackage], { stdio: ['ignore', 2, 2] });
  return join(prefix, 'bin', program);
}
