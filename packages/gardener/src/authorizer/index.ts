import type { Part } from '@keelson/injection';
import { flag, page } from '@keelson/runtime';
import { authorizing } from '@keelson/webhook';
import { DEBUG_PATH, renderGraph } from './debug-page.js';
import { resourceGraph } from './graph/index.js';
import { histograms } from './histograms.js';
import { decide } from './rules/index.js';

const seedRestrictionDeployed = flag(
  '--seed-restriction-deployed',
  "grant gardenlets the creates that only Gardener's SeedRestriction admission webhook makes safe",
);

const debugHandlers = flag('--enable-debug-handlers', `show the graph at ${DEBUG_PATH} on --port, to loopback only`);

/** Lets each gardenlet reach what its Seed needs. It never denies, so RBAC can grant more. */
export const seedAuthorizer: Part = [
  authorizing({
    path: '/webhooks/auth/seed',
    inject: { graph: resourceGraph, seedRestrictionDeployed },
    whileStarting: 'no opinion',
    authorize(review, { graph, ...options }) {
      const { allowed, reason } = decide(review, graph, options);
      return { decision: allowed ? 'allow' : 'no opinion', reason };
    },
  }),
  page({
    path: DEBUG_PATH,
    type: 'text/html',
    enabled: debugHandlers,
    inject: { graph: resourceGraph },
    render: (query, { graph }) => renderGraph(graph, query),
  }),
  histograms,
];
