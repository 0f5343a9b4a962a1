import { join } from 'node:path';
import { freePort } from '../process/ports.js';
import type { ServerPlan } from '../process/server.js';
import { readIssuer } from './api-server.js';
import { probe } from './probe.js';

export interface ControllerManagerSetup {
  readonly program: string;
  readonly folder: string;
  readonly kubeconfig: string;
  readonly controllers: readonly string[];
}

export async function planControllerManager(setup: ControllerManagerSetup): Promise<ServerPlan> {
  const { program, folder, kubeconfig, controllers } = setup;
  const port = await freePort();
  // Kubernetes knows this one as garbagecollector and garbage-collector-controller only.
  const names = controllers.map((name) => (name === 'garbage-collector' ? 'garbagecollector' : name));
  return {
    program,
    args: [
      `--kubeconfig=${kubeconfig}`,
      `--controllers=${names.join(',')}`,
      '--leader-elect=false',
      '--bind-address=127.0.0.1',
      `--secure-port=${port}`,
      `--cert-dir=${join(folder, 'certs')}`,
      `--flex-volume-plugin-dir=${join(folder, 'volume-plugins')}`,
      `--service-account-private-key-file=${join(folder, 'service-account.key')}`,
      '--kube-api-qps=200',
      '--kube-api-burst=400',
    ],
    async probe() {
      const ca = await readIssuer(join(folder, 'certs', 'kube-controller-manager.crt'));
      const checks = await probe(`https://127.0.0.1:${port}/healthz?verbose`, { ca });
      // It serves before it starts its controllers, and adds their checks afterwards.
      if (!/^\[\+\](?!ping )/m.test(checks)) throw new Error('no controller has started');
    },
  };
}
