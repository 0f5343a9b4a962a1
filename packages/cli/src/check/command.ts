import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { KeelsonError, stringifyJson } from '@keelson/kube';
import { readManifests } from '@keelson/manifest';
import { Command, InvalidArgumentError } from 'commander';
import { bundle, type BundleOptions } from '../build/bundle.js';
import { collect, conditionsOption } from '../options.js';

const CONFIG = 'keelson.check.ts';

interface Flags {
  readonly config?: string;
  readonly sample?: string[];
  readonly seeds?: number;
  readonly seed?: number;
  readonly conditions?: string[];
}

function count(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number of 1 or more.');
}

/** Tokens mean nothing across copies of the library, so the checker is bundled with the program, from the program's copy. */
function checkerOf(
  entry: string,
  config: string | undefined,
  samples: readonly object[],
  { seeds, seed }: Flags,
): string {
  const text = JSON.stringify;
  return `import { parseJson } from 'keelson';
import { runCheck } from 'keelson/testing';
let app;
globalThis[Symbol.for('keelson.inspector')] = (given) => (app = given);
const load = async (loading) => (await loading).default;
const exported = await load(import(${text(entry)}));
const options = ${config ? `await load(import(${text(config)}))` : 'undefined'} ?? {};
const samples = [...parseJson(${text(stringifyJson(samples))}), ...(options.samples ?? [])];
process.exitCode = await runCheck(app ?? exported, process.argv.slice(2), { ...options, ...${text({ seeds, seed })}, samples });
process.stdout.write('', () => process.exit());`;
}

async function run(
  entry: string,
  programFlags: string[],
  flags: Flags,
  plugins: BundleOptions['plugins'],
): Promise<number> {
  const missing = [entry, flags.config].find((file) => file !== undefined && !existsSync(file));
  if (missing !== undefined) throw new KeelsonError(`${JSON.stringify(missing)} is not a file.`);
  const home = dirname(resolve(entry));
  const config = flags.config ?? [join(home, CONFIG), CONFIG].find(existsSync);
  const files = flags.sample ?? [join(home, 'sample.yaml')].filter(existsSync);
  const samples = files.length > 0 ? (await readManifests(files)).map(({ object }) => object) : [];
  const folder = await mkdtemp(join(tmpdir(), 'keelson-check-'));
  try {
    const out = join(folder, 'check.mjs');
    const source = checkerOf(resolve(entry), config && resolve(config), samples, flags);
    await bundle({ entry, source, out, conditions: flags.conditions, plugins });
    const [code] = (await once(spawn(process.execPath, [out, ...programFlags], { stdio: 'inherit' }), 'close')) as [
      number | null,
    ];
    return code ?? 2;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** `keelson check`. It sets the exit code of this process. */
export function checkCommand({ plugins }: Pick<BundleOptions, 'plugins'> = {}): Command {
  return new Command('check')
    .description('Look for bugs in a program, by simulating drawn histories under faults')
    .usage('[options] <entry> [-- program flags]')
    .argument('<entry>', 'a source file that exports a program or calls main()')
    .argument('[flags...]', 'after --, the flags that the program is to run with')
    .option(
      '--sample <path>',
      'a file or folder of sample objects; repeatable (default: sample.yaml beside the entry)',
      collect,
    )
    .option('--config <file>', `a module that exports CheckOptions (default: ${CONFIG} beside the entry, or here)`)
    .option('--seeds <count>', 'how many runs with faults (default: 300)', count)
    .option('--seed <number>', 'chooses the histories (default: 1)', count)
    .addOption(conditionsOption())
    .action(async (entry: string, programFlags: string[], flags: Flags) => {
      process.exitCode = await run(entry, programFlags, flags, plugins);
    });
}
