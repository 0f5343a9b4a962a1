// Writes every generated/ folder, config/, charts/ and the authorizer's rule tables, or with --check fails if one is out of date.
import { KeelsonError } from '@keelson/kube';
import type { Command } from 'commander';
import { docsCommand } from '../packages/cli/src/docs/command.js';
import { genCommand } from '../packages/cli/src/gen/command.js';
import { manifestsCommand } from '../packages/cli/src/manifests/command.js';
import { RELEASE_NAMESPACE } from '../packages/cli/src/manifests/helm/names.js';
import { generateAuthorizerRules } from './authorizer-rules.js';
import { generateDebugPage } from './debug-page.js';
import { generateMonitoring } from './monitoring.js';
import { readManifest, report, repository } from './workspace.js';

/** A folder takes one row, because a run removes what earlier runs wrote there for other kinds. */
const TARGETS = [
  { crds: ['packages/bindings/crds'], out: 'packages/bindings/src/generated', importFrom: '@keelson/reconciler' },
  { crds: ['examples/site/site.crd.yaml'], out: 'examples/site/generated', importFrom: 'keelson' },
];

/** The binaries of cmd/ that run in a cluster, and the flags that they run with there. */
const INSTALLS: { binary: string; out: string; flags?: string[] }[] = [
  { binary: 'keelson-bindings', out: 'config/bindings' },
  {
    binary: 'keelson-secrets',
    out: 'config/secrets',
    flags: ['--secret=kube-system/my-aws-cred', '--from-secret=keelson-system/my-aws-cred'],
  },
  { binary: 'keelson-gardener', out: 'config/gardener' },
  { binary: 'keelson-kafka', out: 'config/kafka' },
  {
    binary: 'keelson-seed-authorizer',
    out: 'config/seed-authorizer',
    flags: ['--webhook-cert-dir=/etc/keelson/tls', '--webhook-client-ca=/etc/keelson/client-ca/ca.crt'],
  },
];

async function run(command: Command, args: readonly string[]): Promise<void> {
  try {
    await command.parseAsync([...process.argv.slice(2), ...args], { from: 'user' });
  } catch (error) {
    if (!(error instanceof KeelsonError)) throw error;
    report([error.message.replace('the same command without --check', '`npm run generate`')]);
  }
}

process.chdir(repository);
report(generateDebugPage(process.argv.includes('--check')));
report(generateAuthorizerRules(process.argv.includes('--check')));
report(generateMonitoring(process.argv.includes('--check')));
for (const { crds, out, importFrom } of TARGETS) {
  await run(genCommand(), [...crds, '--out', out, '--import-from', importFrom]);
}
await run(docsCommand(), ['examples/valkey/main.ts', '--conditions=keelson-source', '--out=examples/valkey/kinds.md']);
const image = `keelson:${readManifest(repository).version}`;
for (const { binary, out, flags = [] } of INSTALLS) {
  const options = [`cmd/${binary}.ts`, `--image=${image}`, `--command=${binary}`, '--conditions=keelson-source'];
  const ofChart = flags.map((flag) => flag.replace('keelson-system', RELEASE_NAMESPACE));
  await Promise.all([
    run(manifestsCommand(), [...options, `--out=${out}`, '--', ...flags]),
    run(manifestsCommand(), [...options, '--format=helm', `--out=charts/${binary}`, '--', ...ofChart]),
  ]);
}
