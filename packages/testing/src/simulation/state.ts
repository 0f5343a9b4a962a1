import type { Clock, Kind, KubeObject } from '@keelson/kube';
import type { MemoryServer } from '../memory/index.js';
import type { Fleet } from './fleet.js';
import type { SimulatedState } from './options.js';

/** What a scenario and its invariants see of a run. */
export function stateOf<Outside>(
  server: MemoryServer,
  fleet: Fleet,
  clock: Clock,
  outside: Outside,
): SimulatedState<Outside> {
  return {
    outside,
    clock,
    get: (kind, key) => server.get(kind, key),
    list: <T extends KubeObject>(kind: Kind<T>, namespace?: string) =>
      server.list(kind).filter(({ metadata }) => !namespace || metadata.namespace === namespace),
    running: () => fleet.replicas.flatMap(({ running }) => running ?? []),
  };
}
