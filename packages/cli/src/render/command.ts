import { writeSync } from 'node:fs';
import { KeelsonError } from '@keelson/kube';
import { readManifestFiles } from '@keelson/manifest';
import { Command, InvalidArgumentError, Option } from 'commander';
import { conditionsOption } from '../options.js';
import { helmFailure, inAnyNamespace } from './helm.js';
import { loadParts } from './load-parts.js';
import { diffFiles, joinFiles } from './output.js';
import { renderFiles } from './render-files.js';

const SELECTION_MODES = ['exclusion', 'inclusion'] as const;

interface Flags {
  readonly diff?: true;
  readonly strict?: boolean;
  readonly helmPlugin?: true;
  readonly namespace?: string;
  readonly selectionMode: (typeof SELECTION_MODES)[number];
  readonly program?: string;
  readonly conditions?: string[];
}

/** As diff(1) has them, so that a check can tell a change from a failure. */
const [DIFFERS, FAILED] = [1, 2];

function parseNamespace(text: string): string {
  if (/^[a-z\d]([-a-z\d]{0,61}[a-z\d])?$/.test(text)) return text;
  throw new InvalidArgumentError('Give up to 63 lower-case letters, digits and dashes.');
}

async function outputOf(paths: readonly string[], flags: Flags): Promise<string> {
  const { helmPlugin, strict = helmPlugin, program: entry, conditions = [], selectionMode } = flags;
  // Commands that were written for Helm 3 pass "render".
  if (helmPlugin && paths.some((path) => path !== 'render')) {
    throw new KeelsonError(`The plugin reads the chart, and takes only flags. Remove "${paths.join(' ')}".`);
  }
  if (paths.length === 0 && process.stdin.isTTY) {
    throw new KeelsonError('There is nothing to render. Name files or folders, or pipe manifests in.');
  }
  const program = entry === undefined ? undefined : { entry, parts: await loadParts(entry, conditions) };
  const input = await readManifestFiles(paths.length > 0 && !helmPlugin ? paths : ['-']);
  const renderIn = (namespace: string): string => {
    const { texts, warnings } = renderFiles(input, { program, namespace, selectionMode });
    if (strict && warnings.length > 0) {
      const flag = helmPlugin ? '--post-renderer-args=--no-strict' : '--no-strict';
      throw new KeelsonError([...warnings, `If a binding is meant to bind nothing here, add ${flag}.`].join('\n'));
    }
    for (const warning of warnings) process.stderr.write(`warning: ${warning}\n`);
    return flags.diff ? diffFiles(texts) : joinFiles(texts);
  };
  if (!helmPlugin) return renderIn(flags.namespace ?? 'default');
  const namespace = flags.namespace ?? process.env['HELM_NAMESPACE'];
  const output = namespace ? renderIn(namespace) : inAnyNamespace(input, renderIn);
  // Helm takes empty output for a failure.
  return output.trim() ? output : '---\n';
}

async function run(paths: readonly string[], flags: Flags): Promise<void> {
  const output = await outputOf(paths, flags);
  if (flags.diff && output) process.exitCode = DIFFERS;
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    // A reader such as `head` may have had enough.
    if (error.code !== 'EPIPE') fail(`Cannot write the output (${error.message}).`);
  });
  process.stdout.write(output);
}

function fail(message: string, { helmPlugin }: Partial<Flags> = {}): void {
  const text = message.replace(/^/gm, 'error: ');
  process.stderr.write(`${text}\n`);
  if (helmPlugin) process.stdout.write(helmFailure(message));
  else process.exitCode = FAILED;
}

export function renderCommand(): Command {
  const mode = new Option('--selection-mode <mode>', "as the controller's setting: whether labels opt out or in");
  const plugin = new Option('--helm-plugin', "run as Helm 4's post-renderer, which reports errors through Helm");
  const command: Command = new Command('render');
  return command
    .description('Apply the bindings in manifests to the workloads in them, without a cluster')
    .argument('[paths...]', 'files, folders, or - for standard input (default: standard input)')
    .option('--diff', 'print only what changes, and exit with 1 if anything does')
    .option('--strict', 'fail if a binding binds nothing (the default with --helm-plugin)')
    .option('--no-strict', 'only warn if a binding binds nothing')
    .addOption(plugin.conflicts('diff'))
    .option('-n, --namespace <name>', 'the namespace of documents that name none (default: "default")', parseNamespace)
    .addOption(mode.choices(SELECTION_MODES).default('exclusion'))
    .option('--program <entry>', 'the file of a program with binding kinds of your own')
    .addOption(conditionsOption())
    .exitOverride(({ exitCode, message }) => {
      if (exitCode === 0 || !command.opts<Flags>().helmPlugin) process.exit(exitCode === 0 ? 0 : FAILED);
      // `process.exit` does not wait for a pipe.
      writeSync(process.stdout.fd, helmFailure(message.replace(/^error: /, '')));
      process.exit(0);
    })
    .action(async (paths: string[], flags: Flags) => {
      try {
        await run(paths, flags);
      } catch (error) {
        fail(
          error instanceof KeelsonError ? error.message : String(error instanceof Error ? error.stack : error),
          flags,
        );
      }
    });
}
