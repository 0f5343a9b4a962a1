// Runs the simulations with many seeds, on Node 24, where they are faster. Arguments go to vitest.
import { runVitestOnNode24 } from './tools.js';

runVitestOnNode24('test/simulation.config.ts');
