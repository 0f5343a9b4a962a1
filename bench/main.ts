import { readdirSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { delimiter } from 'node:path';
import { KeelsonError } from '@keelson/kube';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { findNode24, versionOf } from '../scripts/tools.js';
import { checkDocs, updateDocs } from './harness/docs.js';
import { buildEtcd, controllerRuntimeVersion, ETCD_VERSION } from './harness/peers.js';
import { judge, type Results, type SuiteResult } from './harness/results.js';
import { findControllerManager, runSuite } from './harness/run.js';
import type { Suite } from './harness/suite.js';
import { formatSuite } from './harness/table.js';

interface Options {
  readonly runs: number;
  readonly node?: string;
  readonly json?: string;
  readonly docs?: boolean;
}

const MIN_RUNS = 5;
const known = readdirSync(import.meta.dirname)
  .flatMap((file) => /^(.+)\.suite\.ts$/.exec(file)?.[1] ?? [])
  .toSorted();

function parseRuns(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number, 1 or more.');
  return Number(text);
}

async function describeSetup(node: string): Promise<string> {
  return (
    `${availableParallelism()} cores of ${cpus()[0]?.model}, ${versionOf(await findControllerManager())}, ` +
    `etcd ${ETCD_VERSION}, Node ${versionOf(node)}, controller-runtime ${controllerRuntimeVersion()}.`
  );
}

async function measure(names: readonly string[], { runs, node = findNode24(), json, docs }: Options): Promise<void> {
  if (docs) checkDocs(names);
  process.env['PATH'] = [buildEtcd(), process.env['PATH']].join(delimiter);
  const setup = await describeSetup(node);
  console.log(`${setup}\n`);
  const suites: SuiteResult[] = [];
  for (const name of names) {
    const { default: suite } = (await import(`./${name}.suite.js`)) as { default: Suite };
    const result = await runSuite(name, suite, Math.min(runs, suite.mostRuns ?? runs), node);
    console.log(formatSuite(result));
    if (docs) updateDocs(result, setup);
    suites.push(result);
  }
  const checks = suites.flatMap(({ rows }) => rows.flatMap((row) => judge(row) ?? []));
  console.log(`${checks.filter(({ held }) => held).length} of ${checks.length} targets held.`);
  const results: Results = { version: 1, setup, suites };
  if (json) writeFileSync(json, `${JSON.stringify(results, undefined, 2)}\n`);
}

const command = new Command('npm run bench --')
  .description('Measures Keelson beside its peers on a real API server.')
  .addArgument(new Argument('[suite...]', 'the suites to run; by default all').choices(known))
  .option('--runs <count>', 'runs of each contender', parseRuns, MIN_RUNS)
  .option('--node <path>', 'the Node that runs Keelson (default: Node 24)')
  .option('--json <file>', "write every run's figures there")
  .option('--docs', 'rewrite the figures of these suites in docs/performance.md or bench/README.md')
  .parse();

try {
  const options = command.opts<Options>();
  if (process.platform !== 'linux') throw new KeelsonError('The benchmarks read /proc. Run them on Linux.');
  if (options.docs && options.runs < MIN_RUNS) {
    throw new KeelsonError(`--docs publishes medians, so it needs at least ${MIN_RUNS} runs.`);
  }
  await measure(command.args.length > 0 ? command.args : known, options);
} catch (error) {
  console.error(error instanceof KeelsonError ? error.message : error);
  process.exit(1);
}
