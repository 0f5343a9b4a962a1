// The programs as Pods on a real kubelet. `npm test` leaves these out, because they need Linux and root.
import { defineConfig } from 'vitest/config';
import { common } from '../../vitest.config.js';

export default defineConfig({
  ...common,
  test: {
    ...common.test,
    include: ['test/node/*.test.ts'],
    globalSetup: 'test/node/support/global-setup.ts',
    // Each file has a node of its own, which keeps two cores busy.
    maxWorkers: 1,
    testTimeout: 360_000,
    expect: { poll: { timeout: 120_000, interval: 250 } },
  },
});
