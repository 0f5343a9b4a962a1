import { freePort } from '../packages/testing/src/process/ports.js';
import { buildPeer } from './harness/peers.js';
import { AS_DEPLOYED, GO, KEELSON, type MetricTarget, type Sample, type Suite } from './harness/suite.js';
import { SiteCluster } from './sites/site-cluster.js';

const within = (atMost: number): MetricTarget => ({ peer: GO, atMost });

export default {
  title: 'Run 3,000 Sites',
  metrics: {
    seconds: { title: 'Creation to Ready: time', unit: 's', target: within(1) },
    cpu: { title: 'The same: CPU', unit: 's', target: within(1) },
    requests: { title: 'The same: requests', unit: 'count', target: within(0.7) },
    rss: { title: 'The same: peak RSS', unit: 'MiB', target: within(1.3) },
    restart: { title: 'Restart until all have run', unit: 's', target: within(1) },
    change: { title: 'Change a ConfigMap that 500 read', unit: 's', target: within(1) },
    launch: { title: 'Launch to first write', unit: 's', target: within(2) },
  },
  async prepare(bench) {
    const run = async (command: readonly string[], env?: NodeJS.ProcessEnv): Promise<Sample> => {
      const [sites, port] = await Promise.all([SiteCluster.start(bench, 3000), freePort()]);
      const start = (): ReturnType<typeof bench.launch> => bench.launch([...command, `--port=${port}`], env);
      const { child, seconds: launch } = await sites.launch(start);
      const before = { cpu: child.cpuSeconds(), requests: await sites.requests() };
      const seconds = await sites.createAll();
      await child.idle();
      const [cpu, rss] = [child.cpuSeconds() - before.cpu, child.peakRssMiB()];
      const requests = (await sites.requests()) - before.requests;
      const change = await sites.changeContent();
      await child.idle();
      await child.stop();
      const again = start();
      const restart = await sites.allRun(again, port);
      await again.stop();
      await sites.checkEndState();
      return { seconds, cpu, requests, rss, restart, change, launch };
    };
    const keelson = [bench.node, await bench.bundle('examples/site/main.ts'), '--bind-address=127.0.0.1'];
    const peer = buildPeer('site');
    return { [KEELSON]: () => run(keelson, AS_DEPLOYED), [GO]: () => run([peer]) };
  },
} satisfies Suite;
