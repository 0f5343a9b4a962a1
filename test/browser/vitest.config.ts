// The debug page in Chromium. `npm test` leaves these out, because it needs only Node and npm.
import { defineConfig } from 'vitest/config';
import { common } from '../../vitest.config.js';

export default defineConfig({
  ...common,
  test: {
    ...common.test,
    include: ['test/browser/*.test.ts'],
    maxWorkers: 1,
    // One test waits for 50,000 runs.
    testTimeout: 240_000,
    expect: { poll: { timeout: 90_000 } },
  },
});
