import { AS_DEPLOYED, type Sample, type Suite } from './harness/suite.js';
import { SiteCluster } from './sites/site-cluster.js';

const target = { peer: '3,000', atMost: 1.3 };

export default {
  title: 'Grow from 3,000 to 30,000 Sites',
  mostRuns: 2,
  metrics: {
    cpu: { title: 'CPU for each Site', unit: 'ms', target },
    rss: { title: 'Peak RSS for each Site', unit: 'KiB', target },
  },
  async prepare(bench) {
    const command = [bench.node, await bench.bundle('examples/site/main.ts'), '--port=0', '--bind-address=127.0.0.1'];
    const run = async (count: number): Promise<Sample> => {
      const sites = await SiteCluster.start(bench, count);
      const { child } = await sites.launch(() => bench.launch(command, AS_DEPLOYED));
      const before = { cpu: child.cpuSeconds(), rss: child.peakRssMiB() };
      await sites.createAll();
      await child.idle();
      const [cpu, rss] = [child.cpuSeconds() - before.cpu, child.peakRssMiB() - before.rss];
      await child.stop();
      return { cpu: (cpu * 1000) / count, rss: (rss * 1024) / count };
    };
    return { '30,000': () => run(30_000), '3,000': () => run(3000) };
  },
} satisfies Suite;
