import { Diagnostics, metrics } from '@keelson/diagnostics';
import {
  cluster,
  Container,
  logger,
  settings,
  transport,
  type Dependency,
  type Part,
  type Plan,
} from '@keelson/injection';
import { abortable, Cluster, KeelsonError } from '@keelson/kube';
import { mountDebug } from './debug-routes.js';
import { environmentOf, hostOf, type EnvironmentOptions } from './environment.js';
import { firstContact } from './first-contact.js';
import { InstalledCopy } from './installed-copy.js';
import { install, LocalNamespace } from './local.js';
import { Page } from './page.js';
import { ProbeServer, textReply } from './probe-server.js';
import { planOf, type Program } from './program.js';
import { Readiness } from './readiness.js';
import { stopInTime } from './stop-deadline.js';

/** The options of `start`. Most do what the flag of the same name does. */
export interface StartOptions extends EnvironmentOptions {
  /** Provisions that replace the program's own, and ours. */
  readonly overrides?: Part | undefined;
  readonly disableControllers?: readonly string[] | undefined;
  /** Where to serve `/healthz`, `/readyz` and `/metrics`. Without it they are not served. 0 picks a free port. */
  readonly port?: number | undefined;
  /** Serves `/debug/` on `port`, to callers on loopback. Default: as `local`. */
  readonly debug?: boolean | undefined;
  /** Gives up starting: what has started is stopped, and `start` rejects with the reason. It has no effect later. */
  readonly signal?: AbortSignal | undefined;
  /** @internal Called when the program begins to stop by itself, after it has logged why. */
  readonly onFailure?: (() => void) | undefined;
}

/** A program that `start` has started. */
export interface RunningProgram {
  /** Where the probes are served, if they are. */
  readonly port: number | undefined;
  /** The value of a singleton that the program uses. */
  get<T>(dependency: Dependency<T>): T;
  /** Stops each part before what it needs, and rejects if that outlasts `drainMs` by 8 s. Safe to call again. */
  stop(): Promise<void>;
}

class ProgramInstance implements RunningProgram {
  port: number | undefined;
  readonly #plan: Plan;
  readonly #container: Container;
  readonly #readiness: Readiness;
  readonly #diagnostics: Diagnostics;
  readonly #probes: ProbeServer;
  readonly #stopping = new AbortController();
  #stopped: Promise<void> | undefined;

  constructor(plan: Plan) {
    this.#plan = plan;
    this.#container = new Container(plan);
    this.#readiness = new Readiness(this.#container);
    this.#diagnostics = new Diagnostics(this.#container, plan);
    this.#probes = new ProbeServer(this.get(logger));
    this.#probes.route('/healthz', () => textReply(200, 'ok'));
    this.#probes.route('/readyz', () => {
      const { ready, text } = this.#readiness.report();
      return textReply(ready ? 200 : 503, text);
    });
    this.#probes.route('/metrics', () => this.#diagnostics.metrics());
    for (const { path, served } of plan.declared(Page)) {
      const { route } = this.get(served);
      if (route) this.#probes.route(path, route);
    }
  }

  get<T>(dependency: Dependency<T>): T {
    return this.#container.get(dependency);
  }

  async start(options: StartOptions): Promise<void> {
    const { signal = this.#stopping.signal } = options;
    if (options.port !== undefined) {
      const debug = options.debug ?? this.get(settings).local;
      this.#diagnostics.start({ debug });
      mountDebug(this.#probes, this.#diagnostics, debug);
      this.port = await this.#probes.listen(options.port, hostOf(options));
    }
    // A transport that is passed in may lead to a server in memory, which has no `/readyz`.
    const version = await firstContact(this.get(cluster), signal, !options.transport);
    this.get(logger).info('Connected', { server: this.get(cluster).server, version });
    if (this.get(settings).local) {
      this.#readiness.phase = 'installing';
      await abortable(this.#install(options), signal);
    }
    this.#readiness.phase = 'starting';
    await abortable(this.#container.start(), signal);
    this.#readiness.phase = 'running';
    this.get(logger).info('Ready');
  }

  stop(): Promise<void> {
    return (this.#stopped ??= this.#stop());
  }

  async #install({ onFailure }: StartOptions): Promise<void> {
    const { program, systemNamespace } = this.get(settings);
    const kinds = this.#plan.customKinds;
    // The API server takes real time to serve a new kind, so this runs apart from a clock that a test has injected.
    const onRealTime = new Cluster({ transport: this.get(transport), fieldManager: program });
    this.get(metrics).observe(onRealTime);
    const namespaces = this.#plan.declared(LocalNamespace).map(({ name }) => this.get(name));
    const log = this.get(logger);
    const context = { cluster: onRealTime, log, signal: this.#stopping.signal };
    await new InstalledCopy(this.#plan, this.get(settings), context).assertAbsent((conflict) => {
      log.error(conflict.message);
      onFailure?.();
      this.stop().catch((error: unknown) => log.warn('Did not stop cleanly', { error }));
    });
    await install(program, [systemNamespace, ...namespaces], kinds, context);
  }

  async #stop(): Promise<void> {
    this.#readiness.phase = 'stopping';
    this.#stopping.abort(new KeelsonError('The program is stopping.'));
    try {
      await stopInTime(this.#container, this.get(settings).drainMs);
    } finally {
      this.#diagnostics.stop();
      // The container stops only what it has started, and we used the connection before that.
      await Promise.all([this.get(cluster).close(), this.#probes.close()]);
    }
  }
}

/** What `start` would make, for tools that prepare a cluster for it. */
export function planFor(app: Program, options: StartOptions): Plan {
  return planOf(app, { ...options, environment: environmentOf(app, options) });
}

/**
 * Runs a program inside this process, and resolves once it is ready. If it cannot start, nothing is left running.
 *
 * Unlike `main`, it reads no arguments, handles no signals and never ends the process.
 *
 * @example
 * ```ts
 * const running = await start(app, { kubeconfig: plane.kubeconfig, local: true });
 * await running.stop();
 * ```
 */
export async function start(app: Program, options: StartOptions = {}): Promise<RunningProgram> {
  options.signal?.throwIfAborted();
  const instance = new ProgramInstance(planFor(app, options));
  try {
    await instance.start(options);
    return instance;
  } catch (error) {
    await instance.stop().catch((also: unknown) => {
      // Giving up was asked for, so this is the only failure.
      if (options.signal?.aborted && error === options.signal.reason) throw also;
      instance.get(logger).warn('Did not stop cleanly', { error: also });
    });
    throw error;
  }
}
