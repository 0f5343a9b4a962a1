// Writes every generated/ folder, or with --check fails if one is out of date.
import { genCommand } from '@keelson/codegen';
import { KeelsonError } from '@keelson/kube';
import { report, repository } from './workspace.js';

/** A folder takes one row, because a run removes what earlier runs wrote there for other kinds. */
const TARGETS = [
  { crds: ['packages/bindings/crds'], out: 'packages/bindings/src/generated', importFrom: '@keelson/reconciler' },
];

process.chdir(repository);
for (const { crds, out, importFrom } of TARGETS) {
  const args = [...crds, '--out', out, '--import-from', importFrom, ...process.argv.slice(2)];
  try {
    await genCommand().parseAsync(args, { from: 'user' });
  } catch (error) {
    if (!(error instanceof KeelsonError)) throw error;
    report([error.message.replace('the same command without --check', '`npm run generate`')]);
  }
}
