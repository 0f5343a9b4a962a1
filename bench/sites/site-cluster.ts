import assert from 'node:assert/strict';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { connect } from '@keelson/kube';
import { ConfigMap, Deployment, Namespace } from '@keelson/kube/kinds';
import { deploymentFor } from '../../examples/site/deployment.js';
import { Site } from '../../examples/site/generated/site.js';
import { DEFAULTS } from '../../packages/runtime/src/environment.js';
import { repository } from '../../scripts/workspace.js';
import type { Child } from '../harness/child.js';
import { sideBySide, upTo } from '../harness/side-by-side.js';
import type { Bench, Server } from '../harness/suite.js';
import { watchFor } from '../harness/watch-for.js';

/** How many Sites read each ConfigMap. */
const READERS = 500;
const namespace = 'default';
const DEPLOYMENTS = '/apis/apps/v1/deployments';

const isReady = ({ status }: Site): boolean =>
  !!status?.conditions?.some((one) => one.type === 'Ready' && one.status === 'True');
const secondsUntil = async (end: Promise<number>, start: number): Promise<number> => ((await end) - start) / 1000;

/** Adds up the samples of a metric whose labels pass. */
const sumOf = (metrics: string, name: string, passes: (line: string) => boolean = () => true): number =>
  metrics
    .split('\n')
    .filter((line) => line.startsWith(`${name}{`) && passes(line))
    .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);

/** An API server with Sites, and the steps that are timed on it. */
export class SiteCluster {
  readonly #server: Server;
  readonly #count: number;

  private constructor(server: Server, count: number) {
    this.#server = server;
    this.#count = count;
  }

  /** A new server, with the ConfigMaps for `count` Sites and one Site more, which is there for a launch to find. */
  static async start(bench: Bench, count: number): Promise<SiteCluster> {
    await bench.stopServers();
    const server = await bench.server();
    const { plane, cluster } = server;
    await plane.kubectl(['create', '-f', join(repository, 'examples/site/site.crd.yaml')]);
    await plane.kubectl(['wait', '--for=condition=Established', 'crd', '--all']);
    await cluster.client(Namespace).create({ metadata: { name: DEFAULTS.systemNamespace } });
    await sideBySide(upTo(count / READERS + 1), (at) =>
      cluster
        .client(ConfigMap)
        .create({ metadata: { namespace, name: `pages-${at}` }, data: { 'index.html': `Page ${at}. `.repeat(100) } }),
    );
    const made = new SiteCluster(server, count);
    await made.#create(count);
    // The first list of a new kind waits for the server's watch cache to be set up.
    await cluster.client(Site).list();
    return made;
  }

  async launch(launch: () => Child): Promise<{ child: Child; seconds: number }> {
    const { reached } = await watchFor(this.#server, DEPLOYMENTS, 1, () => true);
    const child = launch();
    const seconds = await secondsUntil(reached, child.launchedAt);
    await child.idle();
    return { child, seconds };
  }

  /** The seconds from the first creation until all are Ready. */
  async createAll(): Promise<number> {
    const { reached } = await watchFor(this.#server, '/apis/example.com/v1/sites', this.#count, isReady);
    const start = performance.now();
    await sideBySide(upTo(this.#count), (index) => this.#create(index));
    return await secondsUntil(reached, start);
  }

  /** The seconds until every reader's Deployment has changed. */
  async changeContent(): Promise<number> {
    const { reached } = await watchFor(this.#server, DEPLOYMENTS, READERS, ({ metadata }) => metadata.generation === 2);
    const start = performance.now();
    await this.#server.cluster
      .client(ConfigMap)
      .patch({ namespace, name: 'pages-0' }, { data: { 'index.html': 'Changed.' } });
    return await secondsUntil(reached, start);
  }

  /** The seconds from a launch until its metrics count a reconcile for each Site. */
  async allRun(child: Child, port: number): Promise<number> {
    for (let runs = 0; runs <= this.#count;) {
      await setTimeout(50);
      // It throws if the process has ended.
      child.cpuSeconds();
      const metrics = await fetch(`http://127.0.0.1:${port}/metrics`).then(
        (reply) => reply.text(),
        () => '',
      );
      runs = sumOf(metrics, 'controller_runtime_reconcile_total');
    }
    return (performance.now() - child.launchedAt) / 1000;
  }

  /** What the server has counted of the kinds that a Site controller uses, without the creations of Sites. */
  async requests(): Promise<number> {
    const transport = connect({ kubeconfig: this.#server.plane.kubeconfig });
    const { body } = await transport.request({ method: 'GET', path: '/metrics', accept: 'text/plain' });
    await transport.close();
    const counts = (line: string): boolean =>
      /resource="(sites|deployments|configmaps|events|leases)"/.test(line) && !/"sites".*verb="POST"/.test(line);
    return sumOf(body.toString(), 'apiserver_request_total', counts);
  }

  /** Each Site must be Ready and own the Deployment that `examples/site` would make now. */
  async checkEndState(): Promise<void> {
    const { cluster } = this.#server;
    const maps = new Map((await cluster.client(ConfigMap).list({ namespace })).map((one) => [one.metadata.name, one]));
    const deployments = new Map((await cluster.client(Deployment).list()).map((one) => [one.metadata.name, one]));
    const sites = await cluster.client(Site).list();
    assert.deepEqual([sites.length, deployments.size], [this.#count + 1, this.#count + 1]);
    for (const site of sites) {
      const [content, found] = [maps.get(site.spec.content), deployments.get(site.metadata.name)];
      assert.ok(content && found && isReady(site) && site.status?.observedGeneration === site.metadata.generation);
      assert.equal(found.metadata.ownerReferences?.[0]?.uid, site.metadata.uid);
      assert.ok(contains(found, deploymentFor(site, content)), `Deployment ${site.metadata.name} is wrong.`);
    }
  }

  async #create(index: number): Promise<void> {
    const spec = { content: `pages-${Math.floor(index / READERS)}` };
    await this.#server.cluster.client(Site).create({ metadata: { namespace, name: `site-${index}` }, spec });
  }
}

const contains = (found: unknown, wanted: unknown): boolean =>
  typeof wanted === 'object' && wanted && typeof found === 'object' && found
    ? Object.entries(wanted).every(([key, value]) => contains(Reflect.get(found, key), value))
    : found === wanted;
