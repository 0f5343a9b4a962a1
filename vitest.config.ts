import { availableParallelism } from 'node:os';
import { configDefaults, defineConfig } from 'vitest/config';
import { bundledSimulations } from './test/support/bundled-simulations.js';
import { sharingTests } from './test/support/sharing.js';

const conditions = ['keelson-source', 'node'];

/** All but the choice of files. */
export const common = defineConfig({
  plugins: [bundledSimulations(conditions)],
  resolve: { conditions },
  ssr: { resolve: { conditions } },
  // The global setup runs in an environment of its own.
  environments: { __vitest__: { resolve: { conditions, noExternal: [/^@keelson\//] } } },
  // tsconfig.json leaves tests out, so its decorator setting does not reach them.
  oxc: { decorator: { legacy: true } },
  test: {
    globalSetup: 'test/support/global-setup.ts',
    // Tests often wait for servers, so even two cores keep three files going.
    maxWorkers: Math.max(3, Math.floor(availableParallelism() / 2)),
    // The Go programs are short-lived here, so they may spend memory to save time.
    env: { GOGC: '400' },
    // Generous, because real servers share two cores with the tests. A passing test never waits for these.
    testTimeout: 120_000,
    hookTimeout: 240_000,
    expect: { poll: { timeout: 30_000 } },
  },
});

const sharing = sharingTests();

/**
 * `npm run test:long` has these, so that `npm test` ends within five minutes on two cores. That keeps the tests beside
 * the sources, and at least one end-to-end test of each program.
 */
const long = [
  'packages/kube/src/informer/faults.test.ts',
  'packages/reconciler/src/children/convergence.test.ts',
  'test/{build-command,check-command,cluster-command}.test.ts',
  'test/bindings/{bursts,helm,installed,lagging-server,lifecycle,moving-in,no-webhook,other-webhooks}.test.ts',
  'test/bindings/{render,safety,service,sink,uninstall,workloads}.test.ts',
  'test/examples/{bugs.simulation,ca-publisher,valkey.simulation}.test.ts',
  'test/kafka/{contract,senders,tenants,trigger}.test.ts',
  'test/leadership/churn.test.ts',
  'test/manifests/{apply,chart-releases,chart-values,command,monitoring,setup,uninstall,user-roles}.test.ts',
  'test/runtime/{config,explain,large-integers,metrics,process}.test.ts',
  'test/schema/schema.test.ts',
  'test/stateful/{authors,server}.test.ts',
  'test/toolbox/toolbox.test.ts',
  'test/webhook/{callers,conversion,installed,local,scope}.test.ts',
];

// Projects start in the order of their names, so the short files come last and no core waits for a long one.
export default defineConfig({
  ...common,
  test: {
    ...common.test,
    projects: [
      {
        extends: true,
        test: {
          name: 'isolated',
          include: ['packages/*/src/**/*.test.ts', 'scripts/**/*.test.ts', 'test/**/*.test.ts'],
          // These need a browser, root or Java, and have scripts of their own.
          exclude: [
            ...configDefaults.exclude,
            'test/{browser,node}/**',
            'test/kafka/{real,knative}/**',
            ...sharing,
            ...long,
          ],
        },
      },
      { extends: true, test: { name: 'long', include: long } },
      {
        extends: true,
        test: { name: 'shared', include: sharing, isolate: false, setupFiles: 'test/support/forget-secrets.ts' },
      },
    ],
  },
});
