import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { AS_DEPLOYED, GO, KEELSON, type Suite } from './harness/suite.js';
import { createNamespaces, trial } from './publisher/trial.js';

export default {
  title: 'Keep a ConfigMap in 3,000 namespaces, beside kube-controller-manager',
  metrics: {
    rss: { title: 'Peak RSS', unit: 'MiB', target: { peer: GO, atMost: 1.3 } },
    cpu: { title: 'CPU from launch to last write', unit: 's' },
  },
  async prepare(bench) {
    const server = await bench.server();
    await createNamespaces(server);
    const caFile = join(server.plane.folder, 'published-ca.pem');
    await writeFile(caFile, server.plane.ca);
    const keelson = [
      bench.node,
      await bench.bundle('examples/ca-publisher/main.ts'),
      '--port=0',
      '--bind-address=127.0.0.1',
    ];
    const go = [
      ...(await bench.controllerManager('root-ca-certificate-publisher-controller')),
      `--root-ca-file=${caFile}`,
    ];
    return {
      [KEELSON]: () => trial(server, () => bench.launch(keelson, AS_DEPLOYED)),
      [GO]: () => trial(server, () => bench.launch(go)),
    };
  },
} satisfies Suite;
