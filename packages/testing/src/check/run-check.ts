import { KeelsonError } from '@keelson/kube';
import { parseCommandLine, type Program } from '@keelson/runtime';
import { check, CheckError } from './check.js';
import type { CheckOptions, CheckProgress } from './options.js';

/** Lines of progress that a log gets. A terminal gets one that changes. */
const LINES_IN_A_LOG = 10;

function showProgress(): (progress: CheckProgress) => void {
  const { stderr } = process;
  let shown = '';
  return ({ histories, runs, of, isShrinking }) => {
    const line = isShrinking
      ? `History ${histories} fails. Looking for a shorter one.`
      : `${runs} of ${of} seeds, in ${histories} histories`;
    if (line === shown) return;
    shown = line;
    if (stderr.isTTY) stderr.write(`\r\x1b[K${line}${isShrinking || runs === of ? '\n' : ''}`);
    else if (isShrinking || runs % Math.ceil(of / LINES_IN_A_LOG) === 0) stderr.write(`${line}\n`);
  };
}

/**
 * What `keelson check` runs, in a bundle with the program: `check` with the program's flags, which prints its progress and its
 * result. Returns the exit code: 1 for a failure of the program, and 2 if it cannot be checked.
 */
export async function runCheck(
  app: Program | undefined,
  args: readonly string[],
  options: CheckOptions<unknown>,
): Promise<number> {
  try {
    if (!app?.parts)
      throw new KeelsonError('The file has no program. It must export one by default, or call main(program(…)).');
    const { overrides = [], namespace, disableControllers, workers, systemNamespace } = parseCommandLine(app, args);
    const flags = { namespace, disableControllers, workers, systemNamespace };
    const { histories, runs } = await check(
      app,
      { ...flags, ...options, overrides: [overrides, options.overrides ?? []] },
      showProgress(),
    );
    process.stdout.write(`${app.name} passed: ${runs} seeds, in ${histories} histories.\n`);
    return 0;
  } catch (error) {
    if (error instanceof CheckError) process.stdout.write(`${error.message}\n`);
    else if (error instanceof KeelsonError) process.stderr.write(`error: ${error.message}\n`);
    // The parser of flags has printed its own.
    else if (!(error instanceof Error && error.name === 'CommanderError')) console.error(error);
    return error instanceof CheckError && error.check !== 'modelled' && error.check !== 'simulated' ? 1 : 2;
  }
}
