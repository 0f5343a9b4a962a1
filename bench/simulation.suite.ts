import { KEELSON, type Sample, type Suite } from './harness/suite.js';

export default {
  title: 'Simulation of the Site example with all faults, 1,000 seeds',
  metrics: {
    runs: { title: 'Runs for each second of CPU', unit: '/s', higherIsBetter: true, target: { atLeast: 100 } },
    cold: { title: 'The same, in the first 200 seeds of a process', unit: '/s', higherIsBetter: true },
  },
  async prepare(bench) {
    const program = await bench.bundle('bench/simulation/program.ts');
    return {
      [KEELSON]: async () => {
        const [, figures = ''] = await bench.launch([bench.node, program]).printed(/^(\{.*\})$/m);
        return JSON.parse(figures) as Sample;
      },
    };
  },
} satisfies Suite;
