import { readFile } from 'node:fs/promises';
import { KeelsonError, messageOf } from '@keelson/kube';
import { Command } from 'commander';
import { loadOutline, locateProgram } from '../manifests/load.js';
import { conditionsOption } from '../options.js';
import { replaceFile } from '../replace-file.js';
import { referenceOf } from './reference.js';

const HEADER = '<!-- Written by `keelson docs`. Do not edit. -->';

interface Flags {
  readonly out?: string;
  readonly check?: boolean;
  readonly conditions?: string[];
}

async function write(out: string, page: string, check: boolean): Promise<void> {
  const found = await readFile(out).catch((cause: NodeJS.ErrnoException) => {
    if (cause.code !== 'ENOENT') throw new KeelsonError(`Cannot read ${out}: ${messageOf(cause)}`, { cause });
  });
  const old = found && new TextDecoder().decode(found).replaceAll('\r\n', '\n');
  if (old === page) return;
  if (check) throw new KeelsonError(`${out} is out of date. Run the same command without --check.`);
  if (old && !old.startsWith(HEADER))
    throw new KeelsonError(`${out} was not written by this command. Choose another file.`);
  await replaceFile(out, page);
}

/** `keelson docs`. `binaries` is the folder of those that come with Keelson. */
export function docsCommand({ binaries }: { readonly binaries?: string } = {}): Command {
  return new Command('docs')
    .description("Write a Markdown reference of a program's kinds")
    .usage('[options] <entry> [-- program flags]')
    .argument('<entry>', 'a file that exports a program or calls main(), or a binary such as keelson-bindings')
    .argument('[flags...]', 'after --, the flags that the program is to run with')
    .option('-o, --out <file>', 'the file to write (default: print the page)')
    .option('--check', 'write nothing, and fail if the file is out of date')
    .addOption(conditionsOption())
    .action(
      async (entry: string, programFlags: string[], { out, check = false, conditions }: Flags, command: Command) => {
        if (check && !out) throw new KeelsonError('--check compares a file. Name it with --out.');
        const { name, crds } = await loadOutline(locateProgram(entry, binaries).file, programFlags, conditions);
        if (crds.length === 0)
          throw new KeelsonError(`${name} installs no kinds of its own, so there is nothing to describe.`);
        const page = referenceOf(name, crds);
        if (out) await write(out, `${HEADER}\n\n${page}`, check);
        else command.configureOutput().writeOut?.(page);
      },
    );
}
