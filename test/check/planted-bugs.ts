import type { CheckedProgram } from './programs.js';

export interface PlantedBug {
  readonly title: string;
  readonly program: CheckedProgram;
  readonly file: string;
  /** Text that occurs once in the file, and what takes its place. */
  readonly edit: readonly [from: string, to: string];
  /** `docs/check.md` lists it as a miss. */
  readonly isMissed?: boolean;
}

const valkey = { program: 'valkey', file: 'examples/valkey/reconciler.ts' } as const;

/** Of the kinds that Sieve's paper names (intermediate, stale and unobserved state), and that operators' trackers report. */
export const PLANTED_BUGS: readonly PlantedBug[] = [
  {
    title: 'Intermediate state: a server is promoted only by the run that records it',
    ...valkey,
    edit: ['await saveStatus();\n  }\n  if (!primary.isPrimary) {', 'await saveStatus();'],
  },
  {
    title: 'Intermediate state: the Service is switched only by the run that promotes',
    ...valkey,
    edit: [
      'const service = await given.services.apply(',
      'const service = (primary?.isPrimary && given.services.list()[0]) || await given.services.apply(',
    ],
  },
  {
    title: 'Unobserved state: replicas are linked only when a primary is promoted',
    ...valkey,
    edit: ['if (primary && server.follows !== primary.ip)', 'if (primary && !primary.isPrimary)'],
  },
  {
    title: 'Missing watch: a change of a Pod runs nothing',
    ...valkey,
    edit: ['resources.labelsOf(valkey) },\n    });', 'resources.labelsOf(valkey) },\n    }, { track: false });'],
  },
  {
    title: 'Leftover: the disruption budget stays when one server is left',
    ...valkey,
    edit: ['else await given.budgets.delete(metadata);', ''],
  },
  {
    title: 'Lost credentials: each new generation draws a new password',
    ...valkey,
    edit: [
      'await given.secrets.createOnce(',
      'await given.secrets[status.observedGeneration === metadata.generation ? "createOnce" : "apply"](',
    ],
  },
  {
    title: 'Immutable field: a larger claim is never applied',
    ...valkey,
    edit: [", { replace: 'orphan' }", ''],
  },
  {
    title: 'Missing right: the role does not allow evictions',
    ...valkey,
    edit: ["['exec', 'evict']", "['exec']"],
  },
  {
    title: 'Stale state: a Secret is released on the word of the cache',
    program: 'gardener',
    file: 'packages/gardener/src/bindings/protection.ts',
    edit: ['if (change?.releases) {', 'if (false) {'],
    isMissed: true,
  },
  {
    title: 'Unobserved state: an object that is being deleted is never released',
    program: 'gardener',
    file: 'packages/gardener/src/bindings/protection.ts',
    edit: ['whileDeleting: true,', ''],
  },
  {
    title: 'Ignored update: a copy is compared by its keys alone',
    program: 'secrets',
    file: 'packages/secrets/src/write.ts',
    edit: ['if (sameData && marked === record) return;', 'if (marked === record) return;'],
  },
  {
    title: 'Early release: the finalizer goes though a workload could not be unbound',
    program: 'bindings',
    file: 'packages/bindings/src/controller/finalize.ts',
    edit: ['if (problems.length + unread.length === 0) return', 'return'],
  },
];
