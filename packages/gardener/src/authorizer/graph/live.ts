import { clock, informer, logger, token, type SharedInformer, type Token } from '@keelson/injection';
import { formatKey, type Clock, type Frozen, type KubeObject } from '@keelson/kube';
import { GardenGraph, type GraphTimings, type ResourceGraph } from './garden-graph.js';
import { WATCHED } from './watched.js';

/** Provide it to hear how long each update and path check takes. */
export const graphTimings: Token<GraphTimings | undefined> = token<GraphTimings | undefined>('graph timings', {
  value: undefined,
});

const informers: Token<SharedInformer<KubeObject>[]> = token('watched garden kinds', {
  inject: Object.fromEntries(
    [...WATCHED].map(([name, { kind, optional, trim }]) => [name, informer(kind, { optional, transform: trim })]),
  ),
  create: (given) => Object.values(given),
});

/** Watches break now and then. An API server keeps its connection to a replica that is unready, and goes on asking. */
const STALE_GRACE_MS = 30_000;

function isFollowed({ status }: SharedInformer<KubeObject>, time: Clock): boolean {
  if (status.phase === 'stale') return time.monotonic() - status.since < STALE_GRACE_MS;
  return status.phase === 'current' || status.phase === 'absent';
}

const followed: Token<GardenGraph> = token('resource graph', {
  inject: { informers, clock, log: logger, timings: graphTimings },
  create(given) {
    const graph = new GardenGraph(given.clock, given.timings);
    graph.isCurrent = (): boolean => given.informers.every((source) => isFollowed(source, given.clock));
    const put = (object: Frozen<KubeObject>): void => {
      try {
        graph.put(object);
      } catch (error) {
        // Its earlier edges could grant what it no longer does.
        graph.remove(object);
        given.log.error('Left an object out of the graph', {
          kind: object.kind,
          key: formatKey(object.metadata),
          error,
        });
      }
    };
    for (const source of given.informers) {
      for (const object of source.list()) put(object);
      // This ends when the informer stops.
      source.changes.subscribe((change) => (change.type === 'deleted' ? graph.remove(change.old) : put(change.object)));
    }
    return graph;
  },
});

/** The graph of the cluster, kept current by shared informers. */
export const resourceGraph: Token<ResourceGraph> = followed;
