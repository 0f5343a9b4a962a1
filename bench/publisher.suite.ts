import { writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { connect } from '@keelson/kube';
import { ConfigMap, Namespace } from '@keelson/kube/kinds';
import { description } from '../examples/ca-publisher/publisher.js';
import { DEFAULTS } from '../packages/runtime/src/environment.js';
import { median } from './harness/results.js';
import { sideBySide } from './harness/side-by-side.js';
import { CLIENT_NODE, GO, KEELSON, type Bench, type Sample, type Suite } from './harness/suite.js';
import { Observer, PUBLISHED } from './publisher-observer.js';

const NAMESPACES = 3000;
const REPAIRS = 100;
/** Lets the last repair die down, so that each finds the contender idle. */
const PAUSE_MS = 5;
const PATIENCE_MS = 120_000;
const UNRECORDED = 'Not recording';

/** Starts from no ConfigMaps, checks what the contender wrote, and leaves none. */
async function trial(bench: Bench, command: readonly string[]): Promise<Sample> {
  const { plane, cluster } = await bench.server();
  const maps = cluster.client(ConfigMap);
  const transport = connect({ kubeconfig: plane.kubeconfig });
  const observer = new Observer();
  await observer.start(transport);
  const child = bench.launch(command);
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const creation = (nth: number): Promise<number> =>
    observer.creation(nth, signal).catch((cause: unknown) => {
      throw new Error(`Write ${nth} of ${command.join(' ')} never came:\n${child.output.slice(-2000)}`, { cause });
    });

  const first = await creation(1);
  const cpuAtFirst = child.cpuSeconds();
  const last = await creation(NAMESPACES);
  const cpuAtLast = child.cpuSeconds();
  const repairs: number[] = [];
  for (let index = 0; index < REPAIRS; index++) {
    await setTimeout(PAUSE_MS);
    const sent = performance.now();
    await maps.delete({ namespace: `team-${index}`, name: PUBLISHED });
    repairs.push((await creation(NAMESPACES + index + 1)) - sent);
  }
  await child.stop();
  observer.stop();
  await transport.close();

  const written = await maps.list({ fields: { 'metadata.name': PUBLISHED } });
  const right = written.filter(
    ({ data, metadata }) =>
      data?.['ca.crt'] === plane.ca && metadata.annotations?.['kubernetes.io/description'] === description,
  );
  if (right.length !== NAMESPACES) throw new Error(`${command.join(' ')} left ${right.length} correct ConfigMaps.`);
  await sideBySide(written, ({ metadata }) => maps.delete(metadata));
  return {
    rate: ((NAMESPACES - 1) * 1000) / (last - first),
    cpu: ((cpuAtLast - cpuAtFirst) * 1000) / (NAMESPACES - 1),
    wholeCpu: cpuAtLast,
    repair: median(repairs),
    launch: (first - child.launchedAt) / 1000,
  };
}

export default {
  title: 'Keep a ConfigMap in 3,000 namespaces',
  metrics: {
    rate: { title: 'Fill them', unit: 'writes/s', higherIsBetter: true, target: { peer: GO, atLeast: 1.2 } },
    cpu: { title: 'CPU for each write', unit: 'ms', target: { peer: GO, atMost: 1.5 } },
    wholeCpu: { title: 'CPU from launch to last write', unit: 's' },
    recording: { title: 'The same, for the cost of recording', unit: 's', target: { peer: UNRECORDED, atMost: 1.05 } },
    repair: { title: 'Repair one deleted ConfigMap', unit: 'ms', target: { peer: GO, atMost: 1.4 } },
    launch: { title: 'Launch to first write', unit: 's', target: { peer: GO, atMost: 3 } },
  },
  async prepare(bench) {
    const { plane, cluster } = await bench.server();
    const namespaces = cluster.client(Namespace);
    await namespaces.create({ metadata: { name: DEFAULTS.systemNamespace } });
    const names = Array.from({ length: NAMESPACES - (await namespaces.list()).length }, (_, index) => `team-${index}`);
    await sideBySide(names, (name) => namespaces.create({ metadata: { name } }));
    const caFile = join(dirname(plane.kubeconfig), 'published-ca.pem');
    await writeFile(caFile, plane.ca);

    const flags = ['--port=0', '--bind-address=127.0.0.1'];
    const keelson = [bench.node, await bench.bundle('examples/ca-publisher/main.ts'), ...flags];
    const unrecorded = [bench.node, await bench.bundle('bench/publisher-unrecorded.ts'), ...flags];
    const go = [...(await bench.goPeer('root-ca-certificate-publisher-controller')), `--root-ca-file=${caFile}`];
    const plain = [...(await bench.nodePeer('bench/publisher-peer.mjs')), caFile, description];
    return {
      [KEELSON]: () => trial(bench, keelson).then((sample) => ({ ...sample, recording: sample['wholeCpu'] })),
      [GO]: () => trial(bench, go),
      [CLIENT_NODE]: () => trial(bench, plain),
      [UNRECORDED]: () => trial(bench, unrecorded).then((sample) => ({ recording: sample['wholeCpu'] })),
    };
  },
} satisfies Suite;
