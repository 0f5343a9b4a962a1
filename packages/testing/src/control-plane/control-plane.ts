import { join } from 'node:path';
import { run } from '../process/run.js';
import { Sandbox, type LocalProcess } from '../process/sandbox.js';
import { startServer, type Server } from '../process/server.js';
import { findPrograms } from '../programs/find.js';
import { planApiServer, readCa, writeAuditPolicy, writeCredentials } from './api-server.js';
import { planControllerManager } from './controller-manager.js';
import { planEtcd } from './etcd.js';
import { writeKubeconfig } from './kubeconfig.js';

/** The options of `startControlPlane`. */
export interface ControlPlaneOptions {
  /**
   * Also runs kube-controller-manager with these controllers, such as `deployment`, `replicaset`, `garbage-collector`
   * and `namespace`. The garbage collector takes up to 30 s to notice a new CRD.
   */
  readonly controllers?: readonly string[];
  /** More flags for kube-apiserver. They come after the defaults. */
  readonly apiServerFlags?: readonly string[];
  /** Records every request in `auditLog`. */
  readonly audit?: boolean;
  /** A minor version, such as `1.34`. Default: `KEELSON_KUBERNETES_VERSION`, else what is installed, else 1.34. */
  readonly version?: string;
}

/** A running etcd and kube-apiserver on loopback. */
export interface ControlPlane {
  /** The path of an admin's kubeconfig. */
  readonly kubeconfig: string;
  /** The API server's URL. */
  readonly server: string;
  /** The issuer of the API server's certificate, in PEM. */
  readonly ca: string;
  /** The admin's bearer token. */
  readonly token: string;
  /** The path of the audit log, one JSON event a line. The file exists only with `audit: true`. */
  readonly auditLog: string;
  /** The path of a kubectl that suits the server. */
  readonly kubectlPath: string;
  /** A temporary folder, which is deleted with the control plane. */
  readonly folder: string;
  /** Resolves with the reason if one of the servers ends by itself. */
  readonly crashed: Promise<Error>;
  /** Returns the path of a kubeconfig that acts as an existing ServiceAccount, for a day. */
  kubeconfigFor(account: { readonly namespace: string; readonly serviceAccount: string }): Promise<string>;
  /** Runs kubectl as the admin and returns its standard output. Throws with its standard error if it fails. */
  kubectl(args: readonly string[], options?: { readonly input?: string }): Promise<string>;
  /**
   * Starts a program, such as a bundled controller, with `KUBECONFIG` set to the admin's. It writes to this process's
   * output, and ends with the control plane at the latest.
   */
  startProcess(program: string, args: readonly string[]): LocalProcess;
  /** Kills the API server, as a crash would. Its data stays. */
  stopApiServer(): Promise<void>;
  /** Brings the API server back with the same port, certificate and data, and waits until it is ready. */
  startApiServer(): Promise<void>;
  /** Ends all processes and removes all files. Safe to call again. */
  stop(): Promise<void>;
}

/**
 * Starts a real etcd and kube-apiserver on loopback, fetching them on first use. There are no nodes, so Pods stay
 * Pending. Nothing outlives the calling process, even if it is killed.
 *
 * @example
 * ```ts
 * const plane = await startControlPlane();
 * console.log(await plane.kubectl(['get', 'namespaces']));
 * await plane.stop();
 * ```
 */
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  const sandbox = await Sandbox.open();
  try {
    return await boot(sandbox, options);
  } catch (error) {
    await sandbox.close();
    throw error;
  }
}

async function boot(sandbox: Sandbox, options: ControlPlaneOptions): Promise<ControlPlane> {
  const { controllers = [], apiServerFlags = [], audit = false, version } = options;
  const { folder } = sandbox;
  const programs = await findPrograms({ version, controllerManager: controllers.length > 0 });

  const running: Server[] = [];
  let reportCrash: (error: Error) => void;
  const crashed = new Promise<Error>((resolve) => (reportCrash = resolve));
  const watch = <S extends Server>(server: S): S => {
    running.push(server);
    void server.crashed.then(reportCrash);
    return server;
  };

  const token = await writeCredentials(folder);
  const auditLog = join(folder, 'audit.log');
  const flags = [...(audit ? await writeAuditPolicy(folder, auditLog) : []), ...apiServerFlags];
  const etcd = watch(await startServer(sandbox, () => planEtcd(programs.etcd, folder)));
  const setup = { program: programs['kube-apiserver'], folder, etcd: etcd.plan.url, token, flags };
  const first = watch(await startServer(sandbox, () => planApiServer(setup)));
  let apiServer: Promise<Server> | undefined = Promise.resolve(first);

  const access = { server: first.plan.url, ca: await readCa(folder), token };
  const kubeconfig = await writeKubeconfig(folder, access);
  const program = programs['kube-controller-manager'];
  if (program) {
    watch(await startServer(sandbox, () => planControllerManager({ program, folder, kubeconfig, controllers })));
  }

  const env = { ...process.env, KUBECONFIG: kubeconfig, KUBECACHEDIR: join(folder, 'kubectl'), KUBERC: 'off' };
  const kubectl: ControlPlane['kubectl'] = (args, { input } = {}) =>
    run(sandbox, programs.kubectl, args, { input, env });

  return {
    ...access,
    kubeconfig,
    auditLog,
    kubectlPath: programs.kubectl,
    folder,
    crashed,
    kubectl,
    startProcess: (file, args) =>
      sandbox.spawnWithOutput(file, args, { env: { ...process.env, KUBECONFIG: kubeconfig } }),
    async kubeconfigFor({ namespace, serviceAccount }) {
      const issued = await kubectl(['create', 'token', serviceAccount, `--namespace=${namespace}`, '--duration=24h']);
      return writeKubeconfig(folder, { ...access, token: issued.trim(), namespace });
    },
    async stopApiServer() {
      const current = apiServer;
      apiServer = undefined;
      await (await current)?.stop();
    },
    async startApiServer() {
      apiServer ??= startServer(sandbox, () => first.plan).then(watch, (error: unknown) => {
        apiServer = undefined;
        throw error;
      });
      await apiServer;
    },
    async stop() {
      await Promise.all(running.map((server) => server.stop()));
      await sandbox.close();
    },
  };
}
