import { writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { apiServerFlags, probeApiServer, readCa, SERVER_NAME, writeCredentials } from '../control-plane/api-server.js';
import type { ControlPlane } from '../control-plane/control-plane.js';
import { etcdEnvironment } from '../control-plane/etcd.js';
import { writeKubeconfig } from '../control-plane/kubeconfig.js';
import { writePauseImage } from '../images/base-images.js';
import { run } from '../process/run.js';
import { Sandbox, type LocalProcess } from '../process/sandbox.js';
import { startServer, type ServerPlan } from '../process/server.js';
import { findPrograms } from '../programs/find.js';
import type { ProgramName } from '../programs/host.js';
import * as components from './components.js';
import { addressOfApiServer, NODE_ADDRESS, NODE_NAME, openNamespaces, type Inside } from './namespaces.js';
import { relayInto } from './relay.js';
import { nodeRequirements, type NodeRequirements } from './requirements.js';
import { PAUSE_IMAGE, writeContainerdConfig, writeKubeletConfig } from './runtime-config.js';

/** The options of `startNode`. */
export interface NodeOptions {
  /** More flags for kube-apiserver. They come after the defaults. */
  readonly apiServerFlags?: readonly string[];
  /** A minor version from `1.31` on. Default: as for `startControlPlane`. */
  readonly version?: string;
}

/** A cluster of one node that runs Pods. Its kubeconfig works from anywhere on this machine. */
export interface TestNode extends Pick<
  ControlPlane,
  'kubeconfig' | 'kubectlPath' | 'folder' | 'crashed' | 'kubectl' | 'stop'
> {
  /** The node's address, at which Pods reach what `startProcess` has started. */
  readonly address: string;
  /** Makes an image archive, from `buildImage` or `docker save`, available to Pods. The node can pull nothing. */
  loadImage(archive: string): Promise<void>;
  /** Runs a program of this machine on the node, where it reaches Pods and Services, and returns its output. */
  run(program: string, args: readonly string[], options?: { readonly input?: string }): Promise<string>;
  /** Starts a program of this machine on the node. It writes to this process's output, and ends with the node. */
  startProcess(program: string, args: readonly string[]): LocalProcess;
  /** Starts one more API server, with these flags in place of `apiServerFlags`. Returns a kubeconfig that leads to it. */
  addApiServer(flags?: readonly string[]): Promise<string>;
}

/**
 * Starts a real control plane, kube-proxy, containerd and kubelet, inside namespaces of their own. It needs Linux and
 * root. Resource limits are not enforced, and there is no cluster DNS. Nothing outlives the calling process.
 */
export async function startNode(options: NodeOptions = {}): Promise<TestNode> {
  const requirements = nodeRequirements();
  const programs = await findPrograms({ version: options.version, controllerManager: true, node: true });
  const sandbox = await Sandbox.open();
  try {
    const [inside, token] = [await openNamespaces(sandbox), await writeCredentials(sandbox.folder)];
    const node = new RunningNode(sandbox, inside, programs as Record<ProgramName, string>, token);
    await node.boot(requirements, options.apiServerFlags ?? []);
    return node;
  } catch (error) {
    await sandbox.close();
    throw error;
  }
}

class RunningNode implements TestNode {
  readonly address = NODE_ADDRESS;
  readonly folder: string;
  readonly kubectlPath: string;
  readonly crashed: Promise<Error>;
  kubeconfig = '';
  readonly #sandbox: Sandbox;
  readonly #inside: Inside;
  readonly #programs: Record<ProgramName, string>;
  readonly #token: string;
  #reportCrash: (error: Error) => void = () => {};
  #apiServers = 0;

  constructor(sandbox: Sandbox, inside: Inside, programs: Record<ProgramName, string>, token: string) {
    this.folder = sandbox.folder;
    this.kubectlPath = programs.kubectl;
    this.crashed = new Promise((report) => (this.#reportCrash = report));
    this.#sandbox = sandbox;
    this.#inside = inside;
    this.#programs = programs;
    this.#token = token;
  }

  async boot(requirements: NodeRequirements, flags: readonly string[]): Promise<void> {
    await Promise.all([this.#startControlPlane(flags), this.#startContainerd(requirements)]);
    const { folder } = this;
    const [ca, caFile] = [await readCa(folder), join(folder, 'ca.crt')];
    await writeFile(caFile, ca);
    const server = `https://${NODE_ADDRESS}:${components.API_SERVER_PORT}`;
    const kubeconfig = await writeKubeconfig(folder, { server, ca, token: this.#token });
    const kubeletConfig = await writeKubeletConfig(folder);
    const start = (name: ProgramName, own: readonly string[], ready?: readonly string[]): Promise<void> =>
      this.#serve({
        ...this.#inside(this.#programs[name], [`--kubeconfig=${kubeconfig}`, ...own]),
        probe: async () => void (ready && (await this.kubectl(ready))),
      });
    await Promise.all([
      start('kube-scheduler', components.schedulerFlags),
      // No Pod is admitted before the default ServiceAccount exists.
      start('kube-controller-manager', components.controllerManagerFlags(folder, caFile), ['get', 'sa', 'default']),
      start('kubelet', components.kubeletFlags(kubeletConfig), ['wait', '--for=condition=Ready', `node/${NODE_NAME}`]),
    ]);
    await this.#serve({
      ...this.#inside(this.#programs['kube-proxy'], [`--kubeconfig=${kubeconfig}`, ...components.proxyFlags]),
      probe: async () => void (await this.run('nft', ['list', 'table', 'ip', 'kube-proxy'])),
    });
  }

  kubectl(args: readonly string[], { input }: { readonly input?: string } = {}): Promise<string> {
    return run(this.#sandbox, this.kubectlPath, args, { input, env: this.#environment });
  }

  run(program: string, args: readonly string[], { input }: { readonly input?: string } = {}): Promise<string> {
    const command = this.#inside(program, args);
    return run(this.#sandbox, command.program, command.args, { input, name: command.name });
  }

  startProcess(program: string, args: readonly string[]): LocalProcess {
    const command = this.#inside(program, args);
    return this.#sandbox.spawnWithOutput(command.program, command.args);
  }

  async loadImage(archive: string): Promise<void> {
    await this.run('ctr', ['--namespace=k8s.io', 'images', 'import', resolve(archive)]);
  }

  async addApiServer(flags: readonly string[] = []): Promise<string> {
    const { folder } = this;
    const host = addressOfApiServer(this.#apiServers++);
    await this.run('ip', components.addressArguments(host));
    const port = await relayInto(this.#sandbox, this.#inside, { host, port: components.API_SERVER_PORT });
    const [server, token] = [`https://127.0.0.1:${port}`, this.#token];
    const setup = { program: this.#programs['kube-apiserver'], folder, etcd: components.ETCD_URL, token, flags };
    await this.#serve({
      ...this.#inside(setup.program, [...components.listeningFlags(host), ...apiServerFlags(setup)]),
      probe: () => probeApiServer(server, setup),
    });
    return await writeKubeconfig(folder, { server, serverName: SERVER_NAME, ca: await readCa(folder), token });
  }

  stop(): Promise<void> {
    this.#reportCrash = (): void => {};
    return this.#sandbox.close();
  }

  get #environment(): NodeJS.ProcessEnv {
    return { ...process.env, KUBECONFIG: this.kubeconfig, KUBECACHEDIR: join(this.folder, 'kubectl'), KUBERC: 'off' };
  }

  async #serve(plan: ServerPlan): Promise<void> {
    const { crashed } = await startServer(this.#sandbox, () => plan);
    void crashed.then((error) => this.#reportCrash(error));
  }

  async #startControlPlane(flags: readonly string[]): Promise<void> {
    // The API server waits for etcd by itself.
    const etcd = this.#inside(this.#programs.etcd, components.etcdFlags);
    await this.#serve({ ...etcd, env: etcdEnvironment(), probe: () => Promise.resolve() });
    this.kubeconfig = await this.addApiServer(flags);
  }

  async #startContainerd(requirements: NodeRequirements): Promise<void> {
    await this.#serve({
      ...this.#inside('containerd', [`--config=${await writeContainerdConfig(this.folder, requirements)}`]),
      probe: async () => void (await this.run('ctr', ['version'])),
    });
    await this.loadImage(await writePauseImage(this.folder, PAUSE_IMAGE, requirements.busybox));
  }
}
