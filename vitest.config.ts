import { availableParallelism } from 'node:os';
import { configDefaults, defineConfig } from 'vitest/config';

const conditions = ['keelson-source', 'node'];

export default defineConfig({
  resolve: { conditions },
  ssr: { resolve: { conditions } },
  // The global setup runs in an environment of its own.
  environments: { __vitest__: { resolve: { conditions, noExternal: [/^@keelson\//] } } },
  // tsconfig.json leaves tests out, so its decorator setting does not reach them.
  oxc: { decorator: { legacy: true } },
  test: {
    include: ['packages/*/src/**/*.test.ts', 'scripts/**/*.test.ts', 'test/**/*.test.ts'],
    // These need kcat and Node 24: see `npm run test:kafka`.
    exclude: [...configDefaults.exclude, '**/*.mock.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    // Tests mostly wait for servers, so even two cores keep three files going.
    maxWorkers: Math.max(3, Math.floor(availableParallelism() / 2)),
    // Generous, because real servers share two cores with the tests. A passing test never waits for these.
    testTimeout: 120_000,
    hookTimeout: 240_000,
    expect: { poll: { timeout: 30_000 } },
  },
});
