import { probe } from '../../packages/testing/src/control-plane/probe.js';
import { freePort } from '../../packages/testing/src/process/ports.js';
import { startBinary, type BinaryOptions } from './binary.js';
import type { Running } from './running.js';

export interface ControllerOptions extends BinaryOptions {
  readonly kubeconfig: string;
  /** Free ones by default. Give an earlier process's to restart it in place. */
  readonly port?: number;
  readonly webhookPort?: number;
  /** `false` returns without waiting for `/readyz`. */
  readonly wait?: boolean;
}

export interface RunningController extends Running {
  readonly port: number;
  readonly webhookPort: number;
  /** Where the probes are, without a slash at the end. */
  readonly url: string;
  /** Waits until `/readyz` answers 200. */
  ready(): Promise<void>;
}

/** Starts a controller program on free ports and waits until it is ready. `args` is `['--local']` by default. */
export async function startController(program: string, options: ControllerOptions): Promise<RunningController> {
  const { kubeconfig, port = await freePort(), webhookPort = await freePort(), args = ['--local'] } = options;
  const flags = [`--kubeconfig=${kubeconfig}`, `--port=${port}`, `--webhook-port=${webhookPort}`];
  const running = await startBinary(program, { ...options, args: [...flags, ...args] });
  const url = `http://127.0.0.1:${port}`;
  const ready = async (): Promise<void> => void (await running.until(() => probe(`${url}/readyz`)));
  try {
    if (options.wait ?? true) await ready();
  } catch (error) {
    await running.stop('SIGKILL');
    throw error;
  }
  return Object.assign(running, { port, webhookPort, url, ready });
}
