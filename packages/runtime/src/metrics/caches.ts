import type { InformerPool } from '@keelson/injection';
import { resourceName, type Clock, type Informer, type KubeObject } from '@keelson/kube';
import type { Tracker } from '@keelson/tracker';
import { gauge, obtain, single, type Family, type Labels, type Sample } from './family.js';

const PHASES = ['syncing', 'current', 'stale', 'absent'] as const;

interface Group {
  readonly labels: Labels;
  readonly informers: Informer<KubeObject>[];
}

/** Informers and the tracker. Call it before anything starts: the informers that exist then are the declared ones. */
export function cacheFamilies(pool: InformerPool, tracker: Tracker, clock: Clock): Family[] {
  const fromStart = new Set(pool.all);

  /** A scope can name a user's namespace or object, so informers are summed by their resource. */
  const groups = (): Group[] => {
    const byLabels = new Map<string, Group>();
    for (const informer of pool.all) {
      const labels = { resource: resourceName(informer.kind), declared: String(fromStart.has(informer)) };
      const group = obtain(byLabels, `${labels.resource} ${labels.declared}`, (): Group => ({ labels, informers: [] }));
      group.informers.push(informer);
    }
    return [...byLabels.values()];
  };
  const fold = (step: (result: number, informer: Informer<KubeObject>) => number) => (): Sample[] =>
    groups().map(({ labels, informers }) => ({ labels, value: informers.reduce(step, 0) }));

  return [
    gauge('keelson_informers', 'Informers, by phase.', () =>
      groups().flatMap(({ labels, informers }) =>
        PHASES.map((phase) => ({
          labels: { ...labels, phase },
          value: informers.filter(({ status }) => status.phase === phase).length,
        })),
      ),
    ),
    gauge(
      'keelson_informer_objects',
      'Objects in the caches.',
      fold((sum, { size }) => sum + size),
    ),
    gauge(
      'keelson_informer_stale_seconds',
      'How long the stalest cache has been without a watch, or 0.',
      fold((most, { status }) =>
        status.phase === 'stale' ? Math.max(most, (clock.monotonic() - status.since) / 1000) : most,
      ),
    ),
    gauge('keelson_tracker_dependencies', 'Tracked reads that would run a key again.', () => single(tracker.size)),
  ];
}
