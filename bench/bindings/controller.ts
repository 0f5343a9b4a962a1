import { ConfigMap, Namespace } from '@keelson/kube/kinds';
import { eventually } from '@keelson/testing';
import { DEFAULTS } from '../../packages/runtime/src/environment.js';
import { probe } from '../../packages/testing/src/control-plane/probe.js';
import { freePort } from '../../packages/testing/src/process/ports.js';
import { repository } from '../../scripts/workspace.js';
import type { Child } from '../harness/child.js';
import type { Bench, Server } from '../harness/suite.js';

export const { systemNamespace } = DEFAULTS;

/** Installs the CRDs, and lets bindings be stored before the controller runs. */
export async function prepareCluster({ plane, cluster }: Server): Promise<void> {
  const crds = ['-f', `${repository}/config/bindings/crds.yaml`];
  await plane.kubectl(['create', ...crds]);
  await plane.kubectl(['wait', '--for=condition=Established', ...crds]);
  await cluster.client(Namespace).create({ metadata: { name: systemNamespace } });
  const metadata = { namespace: systemNamespace, name: 'config-bindings' };
  await cluster.client(ConfigMap).create({ metadata, data: { 'unreviewed-bindings': 'trust' } });
}

/** Starts the bundle of `keelson-bindings`, and waits until it is ready. */
export async function launchBindings(
  bench: Bench,
  bundle: string,
  { plane }: Server,
  flags: readonly string[] = [],
): Promise<Child> {
  const [port, webhookPort] = [await freePort(), await freePort()];
  const command = [bench.node, bundle, '--local', `--port=${port}`, `--webhook-port=${webhookPort}`, ...flags];
  const child = bench.launch(command, { KUBECONFIG: plane.kubeconfig });
  await eventually(() => probe(`http://127.0.0.1:${port}/readyz`)).catch((cause: unknown) => {
    throw new Error(`keelson-bindings never became ready:\n${child.output.slice(-2000)}`, { cause });
  });
  return child;
}
