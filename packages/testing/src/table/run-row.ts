import type { Part } from '@keelson/injection';
import { KeelsonError } from '@keelson/kube';
import type { Program } from '@keelson/runtime';
import type { RunRecord } from './request-recorder.js';
import { RowHarness } from './row-harness.js';
import type { ExpectedRun, Row } from './row.js';
import { hasFailed, repeatProblems, runProblems } from './expectations.js';

/** How many runs a key gets to finish what a row does not describe. */
const MAX_RUNS = 10;
const WANTABLE: string[] = [
  'changes',
  'events',
  'error',
  'permanent',
  'requeueAfterMs',
] satisfies (keyof ExpectedRun)[];

const isUnfinished = ({ anyFired, report }: RunRecord): boolean => anyFired || report.requeueAfterMs === 0;

/** A test runner's table is often untyped, and a misspelt expectation would check nothing. */
function wantsOf({ want }: Row): [ExpectedRun, ...ExpectedRun[]] {
  const [first, ...later]: ExpectedRun[] = [want ?? []].flat();
  if (!first) throw new KeelsonError('The row has no "want". Give it {} to expect a run that does nothing.');
  const odd = [first, ...later].flatMap(Object.keys).find((field) => !WANTABLE.includes(field));
  if (odd) throw new KeelsonError(`A row cannot want "${odd}". Choose from: ${WANTABLE.join(', ')}.`);
  return [first, ...later];
}

function check(heading: string, problems: readonly string[], { report }: RunRecord): void {
  if (problems.length === 0) return;
  throw new KeelsonError([heading, ...problems].join('\n\n'), hasFailed(report) ? { cause: report.error } : undefined);
}

async function settle(harness: RowHarness): Promise<void> {
  for (let runs = 1; ; runs++) {
    const run = await harness.run();
    if (run.written.size === 0 && !isUnfinished(run)) return;
    if (runs === MAX_RUNS) {
      check(`${harness.subject} has not settled after ${runs} runs. In the last:`, repeatProblems(run, run), run);
      return;
    }
  }
}

/**
 * Runs one key of a controller on an in-memory API server, and rejects with a diff unless the run does just what the
 * row wants. Then it runs the key again, which must write nothing.
 *
 * A run that met an injected failure or returned `requeueAfter(0)` has work left, so it may finish that first.
 *
 * @example
 * ```ts
 * await runRow(app, { objects: [site, content], want: { changes: [created(Deployment, { metadata })] } });
 * ```
 */
export async function runRow(controllers: Program | Part, row: Row): Promise<void> {
  const [first, ...later] = wantsOf(row);
  const harness = new RowHarness(controllers, row);
  try {
    await harness.start();
    if (row.afterSettling) {
      await settle(harness);
      await harness.asUser((cluster) => row.afterSettling?.(cluster));
    }
    let last = await harness.run(row.failures);
    check(
      `The run of ${harness.subject} is not as the row wants.`,
      [...last.unfired, ...runProblems(first, last)],
      last,
    );
    for (const [index, want] of later.entries()) {
      last = await harness.run();
      check(`Run ${index + 2} of ${harness.subject} is not as the row wants.`, runProblems(want, last), last);
    }
    for (let runs = 0; runs < MAX_RUNS && isUnfinished(last); runs++) last = await harness.run();
    const repeat = await harness.run();
    check(
      `Another run of ${harness.subject} should write nothing. If it has work left, make "want" a list of runs.`,
      repeatProblems(repeat, last),
      repeat,
    );
  } finally {
    await harness.stop();
  }
}
