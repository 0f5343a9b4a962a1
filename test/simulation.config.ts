// The simulations of the bundled controllers, with many more seeds than in `npm test`.
import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { common } from '../vitest.config.js';

export default defineConfig({
  ...common,
  test: {
    include: ['packages/*/src/**/*.simulation.test.ts', 'test/**/*.simulation.test.ts'],
    env: { KEELSON_SIMULATION_SEEDS: process.env['KEELSON_SIMULATION_SEEDS'] ?? '10000' },
    reporters: 'verbose',
    maxWorkers: availableParallelism(),
    // A run leaves nothing behind, so a leak fails here rather than filling the machine.
    execArgv: ['--max-old-space-size=768'],
    testTimeout: 0,
  },
});
