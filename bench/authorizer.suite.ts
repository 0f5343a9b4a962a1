import type { Metric, Sample, Suite } from './harness/suite.js';

const [LARGE, SMALL] = ['Large', 'Small'];

const flat = (title: string, unit: string = 'µs'): Metric => ({ title, unit, target: { peer: SMALL, atMost: 2 } });

export default {
  title: 'Seed authorizer with 100 Seeds, from 5,000 to 50,000 Shoots',
  metrics: {
    ownAllowed: flat("Allow a Shoot's Secret"),
    ownRefused: flat("Refuse a Shoot's Secret"),
    sharedAllowed: flat('Allow what all Shoots share'),
    sharedRefused: flat('Refuse what all Shoots share'),
    unchanged: flat('Update a Shoot, same edges'),
    move: flat('Move a Shoot'),
    remakeShoot: flat('Delete or create a Shoot'),
    remakeSeed: flat('Delete or create a Seed'),
    rebind: flat('Change the binding of half the Shoots'),
    heap: flat('Heap for each Shoot', 'KB'),
  },
  async prepare(bench) {
    const program = await bench.bundle('bench/authorizer/program.ts');
    const contender = async (shoots: number): Promise<() => Promise<Sample>> => {
      const child = bench.launch([bench.node, '--expose-gc', program, `${shoots}`]);
      await child.printed(/^ready$/m);
      let runs = 0;
      return async () => {
        child.signal('SIGUSR2');
        const [, figures = ''] = await child.printed(new RegExp(`^run ${++runs} (\\{.*\\})$`, 'm'));
        return JSON.parse(figures) as Sample;
      };
    };
    return { [LARGE]: await contender(50_000), [SMALL]: await contender(5000) };
  },
} satisfies Suite;
