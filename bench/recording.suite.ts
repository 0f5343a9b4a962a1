import { KEELSON, type Sample, type Server, type Suite } from './harness/suite.js';
import { checkAndClear, commandOf, createNamespaces, EXAMPLE, trial } from './publisher/trial.js';

export default {
  title: 'Record why each run happened, while filling 3,000 namespaces',
  metrics: {
    recorded: { title: 'CPU from launch to last write', unit: 's' },
    unrecorded: { title: 'The same, not recording', unit: 's' },
    added: { title: 'Added by recording', unit: '%', target: { atMost: 5 } },
  },
  async prepare(bench) {
    const [one, other] = [await bench.server(), await bench.anotherServer()];
    await Promise.all([one, other].map(createNamespaces));
    const [on, off] = [await commandOf(bench, EXAMPLE), await commandOf(bench, 'bench/publisher/unrecorded.ts')];

    // A machine's speed drifts by more than recording costs, so the two programs run at the same time.
    const race = async (forOn: Server, forOff: Server): Promise<readonly [number, number]> => {
      const [first, second] = await Promise.all([trial(bench, forOn, on, 0), trial(bench, forOff, off, 0)]);
      await Promise.all([checkAndClear(forOn, on), checkAndClear(forOff, off)]);
      return [first.wholeCpu, second.wholeCpu];
    };
    return {
      [KEELSON]: async (): Promise<Sample> => {
        const [straight, swapped] = [await race(one, other), await race(other, one)];
        const [recorded, unrecorded] = [(straight[0] + swapped[0]) / 2, (straight[1] + swapped[1]) / 2];
        return { recorded, unrecorded, added: (recorded / unrecorded - 1) * 100 };
      },
    };
  },
} satisfies Suite;
