import { TestRunner } from 'vitest';
import { Sandbox } from '../../packages/testing/src/process/sandbox.js';
import { bundled } from './bundled.js';
import { Running } from './running.js';

export interface BinaryOptions {
  readonly args?: readonly string[];
  /** Added to this process's variables. `undefined` removes one. */
  readonly env?: NodeJS.ProcessEnv;
  readonly cwd?: string;
  /** All of standard input. */
  readonly input?: string;
  /** Lets a process that a test starts outlive that test. A concurrent test must set it, and stop the process itself. */
  readonly keep?: boolean;
}

// A binary under test must never find the developer's own cluster.
const NO_CLUSTER = {
  KUBECONFIG: '/nonexistent/kubeconfig',
  KUBERNETES_SERVICE_HOST: undefined,
  KUBERNETES_SERVICE_PORT: undefined,
  SYSTEM_NAMESPACE: undefined,
};

/**
 * Starts a binary or entry file (see `bundled`) with just these arguments. Started in a test, it is killed when that
 * test ends. Started in `beforeAll`, it is for `afterAll` to stop. It never outlives the test process.
 */
export async function startBinary(program: string, options: BinaryOptions = {}): Promise<Running> {
  const { args = [], env, cwd, input, keep = false } = options;
  // Read at once: vitest forgets the current test when a concurrent one ends.
  const test = TestRunner.getCurrentTest()?.context;
  const file = await bundled(program);
  const sandbox = await Sandbox.open();
  const child = sandbox.spawn(process.execPath, [file, ...args], {
    env: { ...process.env, ...NO_CLUSTER, ...env },
    cwd,
  });
  child.stdin.end(input);
  const running = new Running(program, child, () => sandbox.close());
  test?.onTestFailed(() => console.error(running.describe()));
  if (!keep) test?.onTestFinished(() => sandbox.close());
  return running;
}

/** Runs a binary or entry file to its end. */
export async function runBinary(
  program: string,
  options: BinaryOptions = {},
): Promise<{ code: number; stdout: string; stderr: string }> {
  const running = await startBinary(program, options);
  return { code: await running.exited, stdout: running.stdout, stderr: running.stderr };
}
