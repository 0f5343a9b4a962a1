import { randomBytes } from 'node:crypto';
import {
  outlineFor,
  parseCommandLine,
  start,
  type Program,
  type RunningProgram,
  type StartOptions,
} from '@keelson/runtime';
import { freePort, loggerTo, type ControlPlane } from '@keelson/testing';
import { prepare } from './installation.js';

/** The options of `installProgram`. */
export interface InstallOptions {
  /** The flags that the manifests are derived with, and that every replica gets. */
  readonly args?: readonly string[];
  /** Refusals by RBAC that the test is about. Any other makes `uninstall` reject. */
  readonly allowForbidden?: RegExp;
}

/** A program's generated manifests on a control plane. There are no nodes, so the test runs the replicas. */
export interface InstalledProgram {
  /** The system namespace, which is new. */
  readonly namespace: string;
  /** Acts as the program's ServiceAccount. */
  readonly kubeconfig: string;
  /** Starts one more replica in this process, where the API server reaches its webhooks. */
  start(this: void, options?: StartOptions): Promise<RunningProgram>;
  /** Stops the replicas and removes the webhooks. Rejects if their logs or the audit log show a refusal by RBAC. */
  uninstall(this: void): Promise<void>;
}

/** Installs a program's CRDs, ServiceAccount, roles and webhooks, as `keelson manifests` derives them. */
export async function installProgram(
  plane: ControlPlane,
  app: Program,
  { args = [], allowForbidden }: InstallOptions = {},
): Promise<InstalledProgram> {
  const namespace = `test-${randomBytes(5).toString('hex')}`;
  const flags = parseCommandLine(app, [...args, `--system-namespace=${namespace}`]);
  await plane.kubectl(['create', 'namespace', namespace]);
  const { installation, enlist } = await prepare(plane, outlineFor(app, flags), allowForbidden);
  const { kubeconfig, uninstall } = installation;
  await installation.apply();
  return {
    namespace,
    kubeconfig,
    uninstall,
    async start({ overrides = [], ...options } = {}) {
      const webhookPort = await freePort();
      const lines: string[] = [];
      const stopping = new AbortController();
      const ours = { kubeconfig, webhookPort, port: undefined, bindAddress: '127.0.0.1', signal: stopping.signal };
      const log = loggerTo((line) => lines.push(line));
      const starting = start(app, {
        ...flags,
        ...ours,
        log,
        ...options,
        overrides: [flags.overrides ?? [], overrides],
      });
      const stop = async (): Promise<void> => {
        stopping.abort();
        await (await starting.catch(() => undefined))?.stop();
      };
      enlist({ webhookPort, output: () => lines.join('\n'), stop });
      return await starting;
    },
  };
}
