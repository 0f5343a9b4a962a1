import { KeelsonError } from '@keelson/kube';
import type { Outline } from '@keelson/runtime';
import { Command, Option } from 'commander';
import { conditionsOption } from '../options.js';
import { applyChanges, outOfDate, planChanges, type Writer } from '../gen/output.js';
import { deriveManifests, type Manifests } from './derive.js';
import { filesOf, toYaml } from './files.js';
import { chartFiles, chartWriter } from './helm/chart.js';
import { RELEASE_NAMESPACE } from './helm/names.js';
import { loadOutline, locateProgram, type ProgramFile } from './load.js';
import type { Launch } from './workload.js';

interface Flags {
  readonly format: 'kustomize' | 'helm';
  readonly out?: string;
  readonly check?: boolean;
  readonly image?: string;
  readonly command?: string;
  readonly systemNamespace?: string;
  readonly namespace?: string;
  readonly conditions?: string[];
}

const kustomizationWriter: Writer = {
  command: 'keelson manifests',
  extension: /\.(ya?ml|sh)$/i,
  withHeader: (header, body) => `# ${header}\n${body}`,
};

/**
 * `keelson manifests`. `binaries` is the folder of those that come with Keelson. It prints through commander's
 * `configureOutput`, and fails by throwing a `KeelsonError`.
 */
export function manifestsCommand({ binaries }: { readonly binaries?: string } = {}): Command {
  return new Command('manifests')
    .description('Derive the manifests that install a program from what it declares')
    .usage('[options] <entry> [-- program flags]')
    .argument('<entry>', 'a file that exports a program or calls main(), or a binary such as keelson-bindings')
    .argument('[flags...]', 'after --, the flags that the program is to run with')
    .option(
      '-o, --out <dir>',
      "folder to write the manifests to (default: print the program's objects, without its namespace and CRDs)",
    )
    .addOption(
      new Option('--format <name>', 'a kustomization, or a Helm chart')
        .choices(['kustomize', 'helm'])
        .default('kustomize'),
    )
    .option('--check', 'write nothing, and fail if the folder is out of date')
    .option('--image <ref>', 'the image to run (default: NAME:VERSION of the program)')
    .option('--command <path>', "what to run in the image (default: the image's entry point)")
    .option('--system-namespace <name>', 'where the program runs (default: keelson-system)')
    .option(
      '--namespace <names>',
      'watch, and have rights in, only these namespaces, with commas between (default: all)',
    )
    .addOption(conditionsOption())
    .action(async (entry: string, programFlags: string[], flags: Flags, command: Command) => {
      checkFlags(flags);
      const { outline, launch } = await describe(locateProgram(entry, binaries), programFlags, flags);
      if (flags.out === undefined) print(deriveManifests(outline, launch), command);
      else if (flags.format === 'helm') await write(chartFiles(outline, launch), chartWriter, flags.out, command);
      else await write(filesOf(deriveManifests(outline, launch)), kustomizationWriter, flags.out, command);
    });
}

function checkFlags(flags: Flags): void {
  // An empty --namespace, from a variable that is not set, must not turn into rights everywhere.
  const [empty] = Object.entries(flags).find(([, value]) => value === '') ?? [];
  if (empty) {
    const flag = empty.replace(/[A-Z]/, (letter) => `-${letter.toLowerCase()}`);
    throw new KeelsonError(`--${flag} is empty. Give it a value, or leave it out.`);
  }
  if (flags.check && !flags.out) throw new KeelsonError('--check compares a folder. Name it with --out.');
  if (flags.format === 'helm' && !flags.out) throw new KeelsonError('A chart is a folder. Name it with --out.');
  if (flags.format === 'helm' && flags.systemNamespace) {
    throw new KeelsonError('A chart runs in the namespace of its release. Leave out --system-namespace.');
  }
  if (/\s/.test(flags.image ?? '')) throw new KeelsonError('--image has a space in it. Give one such as shop:1.0.');
}

async function describe(
  { file, bundled }: ProgramFile,
  programFlags: string[],
  flags: Flags,
): Promise<{ outline: Outline; launch: Launch }> {
  const args = [...(flags.namespace ? [`--namespace=${flags.namespace}`] : []), ...programFlags];
  // A pod learns its namespace from SYSTEM_NAMESPACE.
  const systemNamespace = flags.format === 'helm' ? RELEASE_NAMESPACE : flags.systemNamespace;
  const place = systemNamespace ? [`--system-namespace=${systemNamespace}`] : [];
  const outline = await loadOutline(file, [...place, ...args], flags.conditions);
  // Our binaries share one image. A tag cannot hold the + of a semantic version.
  const tag = outline.version?.replace(/[^\w.-]/g, '_') || 'latest';
  const { image = `${bundled ? 'keelson' : outline.name}:${tag}`, command = bundled ? outline.name : undefined } =
    flags;
  return { outline, launch: { image, command, args } };
}

/** What is printed gets piped to `kubectl apply` or `delete`, so it holds nothing that others may own or share. */
function print({ namespace, crds, program, grants }: Manifests, command: Command): void {
  const output = command.configureOutput();
  output.writeOut?.(toYaml(program));
  if (namespace.length + crds.length > 0) {
    output.writeErr?.('The namespace and CRDs are left out. --out writes them, with a setup.sh that installs them.\n');
  }
  for (const { name } of grants) output.writeErr?.(`The optional grant ${name} is left out. --out writes it.\n`);
}

async function write(files: Map<string, string>, writer: Writer, out: string, command: Command): Promise<void> {
  const say = (line: string): void => command.configureOutput().writeOut?.(`${line}\n`);
  const changes = await planChanges(out, files, writer);
  if (changes.length === 0) return say(`${out} is up to date.`);
  if (command.opts<Flags>().check) throw outOfDate(out, changes);
  await applyChanges(out, changes);
  for (const { state, path } of changes) say(`${state === 'stale' ? 'Removed' : 'Wrote'} ${path}`);
}
