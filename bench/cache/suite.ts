import assert from 'node:assert/strict';
import type { Kind } from '@keelson/kube';
import { CustomResourceDefinition, Deployment, Namespace } from '@keelson/kube/kinds';
import type { Child } from '../harness/child.js';
import { buildPeer } from '../harness/peers.js';
import { sideBySide, upTo } from '../harness/side-by-side.js';
import { AS_DEPLOYED, GO, KEELSON, type Sample, type Server, type Suite } from '../harness/suite.js';
import { ROLLOUT_CRD } from './kinds.js';
import { NAMESPACES, workload } from './workloads.js';

const COUNT = 10_000;
const UPDATES = 2000;

async function populate({ cluster, plane }: Server, kind: Kind<Deployment>): Promise<Deployment['metadata'][]> {
  await cluster.client(CustomResourceDefinition).create(ROLLOUT_CRD);
  await plane.kubectl(['wait', '--for=condition=Established', 'crd', '--all']);
  await sideBySide(upTo(NAMESPACES), (at) => cluster.client(Namespace).create({ metadata: { name: `team-${at}` } }));
  const stored: Deployment['metadata'][] = [];
  let bytes = 0;
  await sideBySide(upTo(COUNT), async (index) => {
    const draft = workload(index);
    // The server tracks a schemaless resource's lists as wholes. What kubectl would record brings it to a Deployment's size.
    const annotations = {
      ...draft.metadata.annotations,
      ...(kind !== Deployment && { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(draft) }),
    };
    const object = await cluster.client(kind).create({ ...draft, metadata: { ...draft.metadata, annotations } });
    bytes += JSON.stringify(object).length;
    stored[index] = { name: object.metadata.name, namespace: object.metadata.namespace ?? '' };
  });
  assert.ok(bytes / COUNT >= 6000 && bytes / COUNT <= 7000, `An object has ${bytes / COUNT} bytes on average.`);
  return stored;
}

export function cacheSuite(kind: Kind<Deployment>, title: string, targets: { cpu: number; rss: number }): Suite {
  return {
    title,
    metrics: {
      cpu: { title: 'CPU', unit: 's', target: { peer: GO, atMost: targets.cpu } },
      rss: { title: 'Peak RSS', unit: 'MiB', target: { peer: GO, atMost: targets.rss } },
      seconds: { title: 'Launch to synced', unit: 's' },
      event: { title: 'CPU for each watch event', unit: 'µs', target: { peer: GO, atMost: 1 } },
    },
    async prepare(bench) {
      const server = await bench.server();
      const keys = await populate(server, kind);
      let round = 0;
      const run = async (child: Child): Promise<Sample> => {
        await child.printed(new RegExp(`^${COUNT} objects`, 'm'));
        const seconds = (performance.now() - child.launchedAt) / 1000;
        await child.idle();
        const [cpu, rss] = [child.cpuSeconds(), child.peakRssMiB()];
        const change = { metadata: { annotations: { round: String(round++) } } };
        await sideBySide(keys.slice(0, UPDATES), (key) => server.cluster.client(kind).patch(key, change));
        await child.printed(new RegExp(`^${UPDATES} updates`, 'm'));
        const event = ((child.cpuSeconds() - cpu) / UPDATES) * 1e6;
        await child.stop();
        return { seconds, cpu, rss, event };
      };
      const keelson = [
        bench.node,
        await bench.bundle('bench/cache/program.ts'),
        '--port=0',
        '--bind-address=127.0.0.1',
      ];
      const peer = buildPeer('cache');
      return {
        [KEELSON]: () => run(bench.launch(keelson, { ...AS_DEPLOYED, KIND: kind.kind })),
        [GO]: () => run(bench.launch([peer], { KIND: kind.kind })),
      };
    },
  };
}
