import { once } from 'node:events';
import { basename } from 'node:path';
import { text } from 'node:stream/consumers';
import { KeelsonError } from '@keelson/kube';
import type { Sandbox } from './sandbox.js';

export interface RunOptions {
  readonly input?: string | undefined;
  readonly env?: NodeJS.ProcessEnv;
  /** For messages. Default: the program's. */
  readonly name?: string;
}

export const tail = (log: string): string => log.trimEnd().split('\n').slice(-20).join('\n');

/** Runs a program to its end and returns its output. Errors leave out the arguments, which may hold secrets. */
export async function run(
  sandbox: Sandbox,
  program: string,
  args: readonly string[],
  { input, env, name = basename(program) }: RunOptions = {},
): Promise<string> {
  const child = sandbox.spawn(program, args, { env });
  child.stdin.end(input);
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
  if (child.exitCode === 0) return stdout;
  throw new KeelsonError(`${name} failed (${child.signalCode ?? `exit code ${child.exitCode}`}):\n${tail(stderr)}`);
}
