// Runs `keelson check` on this repository's programs: with each planted bug, or unchanged with `--unchanged SEEDS`.
// Further arguments choose programs by name, or bugs by number.
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import type { Plugin } from 'esbuild';
import { checkCommand } from '../../packages/cli/src/check/command.js';
import { repository } from '../../scripts/workspace.js';
import { PLANTED_BUGS, type PlantedBug } from './planted-bugs.js';
import { CHECKED_PROGRAMS } from './programs.js';

const LIMIT_SECONDS = 60;

/** The bug goes into the bundle, and never into the checkout. */
function planting({ file, edit: [from, to] }: PlantedBug): Plugin {
  return {
    name: 'plant',
    setup: (build) =>
      build.onLoad({ filter: /\.ts$/ }, async ({ path }) => {
        if (path !== resolve(file)) return undefined;
        const parts = (await readFile(path, 'utf8')).split(from);
        if (parts.length !== 2)
          throw new Error(`${file} must have ${JSON.stringify(from)} once. Update the planted bug.`);
        return { contents: parts.join(to), loader: 'ts' };
      }),
  };
}

async function check(args: readonly string[], ...plugins: Plugin[]): Promise<{ code: unknown; seconds: number }> {
  const started = performance.now();
  await checkCommand({ plugins }).parseAsync(['--conditions=keelson-source', ...args], { from: 'user' });
  return { code: process.exitCode, seconds: Math.round((performance.now() - started) / 1000) };
}

process.chdir(repository);
const { values, positionals } = parseArgs({ options: { unchanged: { type: 'string' } }, allowPositionals: true });
const isChosen = (name: string | number): boolean => positionals.length === 0 || positionals.includes(String(name));
const rows: { what: string; result: string; seconds: number; expected: boolean }[] = [];
if (values.unchanged) {
  for (const [what, args] of Object.entries(CHECKED_PROGRAMS).filter(([name]) => isChosen(name))) {
    const { code, seconds } = await check([`--seeds=${values.unchanged}`, ...args]);
    rows.push({ what, result: code === 0 ? 'passed' : 'alarm', seconds, expected: code === 0 });
  }
} else {
  for (const [at, bug] of PLANTED_BUGS.entries()) {
    if (!isChosen(at + 1)) continue;
    console.log(`\n== ${at + 1}. ${bug.title}`);
    const { code, seconds } = await check(CHECKED_PROGRAMS[bug.program], planting(bug));
    const result = code === 0 ? 'missed' : code !== 1 ? 'error' : seconds > LIMIT_SECONDS ? 'late' : 'found';
    rows.push({
      what: `${at + 1}. ${bug.title}`,
      result,
      seconds,
      expected: result === (bug.isMissed ? 'missed' : 'found'),
    });
  }
}
console.table(rows);
process.exitCode = rows.every(({ expected }) => expected) ? 0 : 1;
