// Prints how many runs fit in a second of CPU time, that of the compiler's and the collector's threads included.
import { simulate } from '@keelson/testing';
import { siteSimulation } from '../../packages/testing/src/simulation/fixtures/site.js';

async function rate(seeds: number): Promise<number> {
  const before = process.cpuUsage();
  const { runs } = await simulate({ ...siteSimulation, seeds });
  const { user, system } = process.cpuUsage(before);
  return runs / ((user + system) / 1e6);
}

const cold = await rate(200);
console.log(JSON.stringify({ cold, runs: await rate(1000) }));
