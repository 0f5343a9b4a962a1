import { join } from 'node:path';
import { Cluster, connect, type KubeObject } from '@keelson/kube';
import { Pod, Service, type Container } from '@keelson/kube/kinds';
import { eventually, startNode, type TestNode } from '@keelson/testing';
import { beforeAll, beforeEach, expect } from 'vitest';
import { manifestsCommand } from '../../../packages/cli/src/manifests/command.js';
import { listOf, repository, shell } from '../../support/index.js';
import { fixturesImage, type Image } from './images.js';

export const SYSTEM = 'keelson-system';

/** A node, as its administrator uses it. */
export class Administrator {
  node!: TestNode;
  cluster!: Cluster;

  /** Runs commands in the repository, or in another folder. The first that fails throws. */
  shell(commands: string, cwd?: string): Promise<string> {
    return shell(this.node, commands, cwd);
  }

  async apply(namespace: string, ...objects: KubeObject[]): Promise<void> {
    const space = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } };
    await this.node.kubectl(['apply', `--namespace=${namespace}`, '-f', '-'], { input: listOf([space, ...objects]) });
  }

  /** Takes the manual's two steps with a folder of manifests. */
  async install(folder: string, ...flags: string[]): Promise<void> {
    await this.shell(`sh ${folder}/setup.sh; kubectl apply ${flags.join(' ')} -k ${folder}`);
  }

  /** Writes the manifests of a program that is `/app/NAME.mjs` in the image of the fixtures, and returns their folder. */
  async manifestsOf(entry: string, name: string, ...flags: string[]): Promise<string> {
    const out = join(this.node.folder, name);
    const options = [`--image=${fixturesImage.name}`, `--command=/app/${name}.mjs`, '--conditions=keelson-source'];
    await manifestsCommand()
      .configureOutput({ writeOut() {} })
      .parseAsync([join(repository, entry), ...options, ...flags, `--out=${out}`], { from: 'user' });
    return out;
  }

  /** Waits until each Deployment has only Pods of its present template, all Ready, and Services lead to them. */
  async rolledOut(namespace: string, ...names: string[]): Promise<void> {
    for (const name of names) {
      await this.node.kubectl(['rollout', 'status', `deployment/${name}`, `--namespace=${namespace}`, '--timeout=3m']);
    }
    await eventually(async () => expect(await this.#unrouted(namespace)).toEqual([]), { timeoutMs: 60_000 });
  }

  /** kube-proxy refuses calls to a Service for a moment after its first Pod is Ready. It has a chain for each endpoint. */
  async #unrouted(namespace: string): Promise<string[]> {
    const rules = await this.node.run('nft', ['list', 'table', 'ip', 'kube-proxy']);
    const unrouted: string[] = [];
    for (const { metadata, spec } of await this.cluster.client(Service).list({ namespace })) {
      if (!spec?.selector || spec.clusterIP === 'None') continue;
      for (const pod of await this.cluster.client(Pod).list({ namespace, selector: { matchLabels: spec.selector } })) {
        const isReady = pod.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');
        const chain = new RegExp(`chain endpoint-\\w+-${namespace}/${metadata.name}/\\S*__${pod.status?.podIP}/`);
        if (isReady && !pod.metadata.deletionTimestamp && !chain.test(rules))
          unrouted.push(`${metadata.name} to ${pod.metadata.name}`);
      }
    }
    return unrouted;
  }

  /** Those that are not being deleted. */
  async podsOf(program: string, namespace = SYSTEM): Promise<Pod[]> {
    const pods = await this.cluster
      .client(Pod)
      .list({ namespace, selector: { matchLabels: { 'app.kubernetes.io/name': program } } });
    return pods.filter(({ metadata }) => !metadata.deletionTimestamp);
  }

  async ready(namespace: string, ...objects: string[]): Promise<void> {
    await this.node.kubectl(['wait', '--for=condition=Ready', `--namespace=${namespace}`, '--timeout=2m', ...objects]);
  }

  /** What a failed test needs in order to be understood. */
  async report(): Promise<string> {
    const logs = `logs --namespace=${SYSTEM} --selector=app.kubernetes.io/name --prefix --tail=25 --ignore-errors`;
    const events = 'get events --all-namespaces --field-selector=type=Warning';
    return await this.shell(
      `kubectl get pods --all-namespaces; kubectl ${events} | tail -n 20; kubectl ${logs} || true`,
    );
  }
}

/** Runs one node, with these images, for the tests of a file. */
export function useNode(...images: Image[]): Administrator {
  const admin = new Administrator();
  beforeAll(async () => {
    admin.node = await startNode();
    admin.cluster = new Cluster({ transport: connect({ kubeconfig: admin.node.kubeconfig }), fieldManager: 'user' });
    await Promise.all(images.map(({ archive }) => admin.node.loadImage(archive)));
    return async () => {
      await admin.cluster.close();
      await admin.node.stop();
    };
  });
  beforeEach(({ onTestFailed }) => onTestFailed(async () => console.error(await admin.report())));
  return admin;
}

/** A container of `fixtures/application.ts`, which is not root and cannot write its files. */
export const application = (...args: string[]): Container => ({
  name: 'app',
  image: fixturesImage.name,
  command: ['/app/application.mjs', ...args],
  securityContext: { runAsUser: 1234, runAsNonRoot: true, readOnlyRootFilesystem: true },
});
