// Runs the tests that need the real Kafka client, on Node 24. Arguments go to vitest.
import { findKcat, runVitestOnNode24 } from './tools.js';

// Fetched here, so that no two test files install it at once.
findKcat();
runVitestOnNode24('test/kafka/mock/vitest.config.ts');
