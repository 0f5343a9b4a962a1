import { basename, join } from 'node:path';
import { Cluster, connect } from '@keelson/kube';
import { startControlPlane, type ControlPlaneOptions } from '@keelson/testing';
import { Sandbox } from '../../packages/testing/src/process/sandbox.js';
import { findPrograms } from '../../packages/testing/src/programs/find.js';
import { buildExample, buildProgram } from '../../scripts/binaries.js';
import { repository } from '../../scripts/workspace.js';
import { Child } from './child.js';
import type { Row, SuiteResult } from './results.js';
import type { Bench, Sample, Server, Suite } from './suite.js';

export async function findControllerManager(): Promise<string> {
  return (await findPrograms({ controllerManager: true }))['kube-controller-manager'] ?? '';
}

class Workbench implements Bench {
  readonly node: string;
  readonly #sandbox: Sandbox;
  readonly #servers: Server[] = [];

  constructor(sandbox: Sandbox, node: string) {
    this.#sandbox = sandbox;
    this.node = node;
  }

  async server(options?: ControlPlaneOptions): Promise<Server> {
    return this.#servers[0] ?? (await this.anotherServer(options));
  }

  async anotherServer(options?: ControlPlaneOptions): Promise<Server> {
    const plane = await startControlPlane(options);
    const server = { plane, cluster: new Cluster({ transport: connect({ kubeconfig: plane.kubeconfig }) }) };
    this.#servers.push(server);
    return server;
  }

  bundle(entry: string): Promise<string> {
    const example = /^examples\/([^/]+)\/main\.ts$/.exec(entry)?.[1];
    if (example) return buildExample(example);
    return buildProgram(join(repository, entry), join(this.#sandbox.folder, basename(entry).replace(/\.ts$/, '.mjs')));
  }

  async controllerManager(controllers: string): Promise<string[]> {
    const { plane } = await this.server();
    return [
      await findControllerManager(),
      `--kubeconfig=${plane.kubeconfig}`,
      `--controllers=${controllers}`,
      '--leader-elect=false',
      '--secure-port=0',
      '--kube-api-qps=100000',
      '--kube-api-burst=100000',
    ];
  }

  launch(command: readonly string[], env: NodeJS.ProcessEnv = {}): Child {
    // Nothing is inherited: NODE_OPTIONS or GOGC would tune one contender unseen.
    return new Child(this.#sandbox, command, { KUBECONFIG: this.#servers[0]?.plane.kubeconfig, ...env });
  }

  async stopServers(): Promise<void> {
    for (const { cluster, plane } of this.#servers.splice(0)) {
      await cluster.close();
      await plane.stop();
    }
  }

  async close(): Promise<void> {
    await this.#sandbox.close();
    await this.stopServers();
  }
}

/** Runs each contender once in each round. The order turns and changes direction, so none always follows another. */
export async function runSuite(name: string, suite: Suite, runs: number, node: string): Promise<SuiteResult> {
  const bench = new Workbench(await Sandbox.open(), node);
  try {
    console.error(`${name}: preparing`);
    const contenders = Object.entries(await suite.prepare(bench)).map(([id, run]) => ({
      id,
      run,
      got: [] as Sample[],
    }));
    for (let round = 0; round < runs; round++) {
      console.error(`${name}: run ${round + 1} of ${runs}`);
      const first = round % contenders.length;
      const rest = [...contenders.slice(first + 1), ...contenders.slice(0, first)];
      const order = [...contenders.slice(first, first + 1), ...(round % 2 === 0 ? rest : rest.toReversed())];
      for (const { run, got } of order) got.push(await run());
    }
    const rows = Object.entries(suite.metrics).map(([key, metric]): Row => {
      const values = contenders.map(({ id, got }) => [id, got.flatMap((sample) => sample[key] ?? [])] as const);
      return { ...metric, values: Object.fromEntries(values) };
    });
    return { name, title: suite.title, runs, rows };
  } finally {
    await bench.close();
  }
}
