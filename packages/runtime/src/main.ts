import { constants } from 'node:os';
import { RootLogger, type Logger } from '@keelson/injection';
import { KeelsonError, messageOf } from '@keelson/kube';
import { CommanderError } from 'commander';
import { config } from 'rxjs';
import { parseCommandLine } from './command-line.js';
import { inspector } from './define-program.js';
import { tuneEngine } from './engine.js';
import { installCrds } from './install-crds.js';
import type { Program } from './program.js';
import { closeLostTerminalAtExit, flushStandardStreams, logStream } from './standard-streams.js';
import { start, type StartOptions } from './start.js';

/** A pod that is told to stop stays in its Service for a moment. */
const POD_LINGER_MS = 3000;

/** Settles with the exit code once the process should stop. */
function whenToStop(log: Logger, failure: AbortSignal): Promise<number> {
  return new Promise((resolve) => {
    failure.addEventListener('abort', () => resolve(1));
    const stop = (signal: NodeJS.Signals): void => {
      log.info('Stopping', { signal });
      resolve(0);
    };
    let signalled = false;
    for (const signal of ['SIGTERM', 'SIGINT'] as const) {
      process.on(signal, () => {
        if (signalled) process.exit(128 + constants.signals[signal]);
        signalled = true;
        stop(signal);
      });
    }
    // Closing a terminal sends this from both the shell and the kernel, so it never counts as a first or second signal.
    process.on('SIGHUP', stop);
    // Unlike a rejection, this may have cut Node's own work short, so going on is not safe.
    process.on('uncaughtException', (error) => {
      log.error('Stopping after an uncaught exception', { error });
      resolve(1);
    });
  });
}

/** One key's forgotten `await`, or one subscriber's fault, must not take every other key down with it. */
function surviveStrayErrors(log: Logger): void {
  process.on('unhandledRejection', (error) => {
    log.error('A promise was rejected with nothing waiting for it. Look for a missing "await".', { error });
  });
  config.onUnhandledError = (error: unknown): void => log.error('A subscriber to a stream failed', { error });
}

async function serve(app: Program, options: StartOptions, log: Logger): Promise<number> {
  tuneEngine();
  closeLostTerminalAtExit();
  surviveStrayErrors(log);
  const failure = new AbortController();
  const onFailure = (): void => failure.abort();
  const exitCode = whenToStop(log, failure.signal);
  const stopping = new AbortController();
  void exitCode.then(() => stopping.abort());
  const inPod = !options.local && !options.kubeconfig && process.env['KUBERNETES_SERVICE_HOST'] !== undefined;
  const { signal } = stopping;
  try {
    const running = await start(app, {
      ...options,
      log,
      signal,
      onFailure,
      webhookLingerMs: inPod ? POD_LINGER_MS : 0,
    });
    await exitCode;
    await running.stop();
  } catch (error) {
    if (!signal.aborted || error !== signal.reason) throw error;
  }
  log.info('Stopped');
  return await exitCode;
}

async function run(app: Program, args: readonly string[]): Promise<number> {
  const stream = logStream((lines) => log.warn('Dropped lines while the log was not being read', { lines }));
  const log: RootLogger = new RootLogger({ stream });
  try {
    const { crdsOnly, ...options } = parseCommandLine(app, args);
    if (options.logLevel) log.setLevel(options.logLevel);
    if (!crdsOnly) return await serve(app, options, log);
    await installCrds(app, crdsOnly, options, log);
    return 0;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    log.error(messageOf(error), error instanceof KeelsonError ? {} : { error });
    return 1;
  }
}

async function exit(code: number): Promise<never> {
  await new Promise((resolve) => setImmediate(resolve));
  await flushStandardStreams();
  // A reconciler may have left a timer or a socket open.
  process.exit(code);
}

/**
 * Makes this process the program: reads the command line, runs until SIGTERM, SIGINT or SIGHUP, and exits.
 *
 * The exit code is 0 after an orderly stop, 1 after a failure, and 2 for arguments that cannot be read. A second
 * SIGTERM or SIGINT ends the process at once.
 *
 * @example
 * ```ts
 * main(program('site-controller', [sites]));
 * ```
 */
export function main(app: Program, args: readonly string[] = process.argv.slice(2)): void {
  const inspect = inspector();
  if (inspect) inspect(app, args);
  else void run(app, args).then(exit);
}
