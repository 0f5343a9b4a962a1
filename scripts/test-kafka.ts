// Runs the tests of one folder of test/kafka against a real broker, on Node 24. Further arguments go to vitest.
import { findKafka, runVitestOnNode24 } from './tools.js';

const [folder] = process.argv.splice(2, 1);
// Fetched here, so that no two test files install it at once.
findKafka();
runVitestOnNode24(`test/kafka/${folder}/vitest.config.ts`);
