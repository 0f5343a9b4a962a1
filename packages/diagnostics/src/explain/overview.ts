import { clock, informerPool, settings } from '@keelson/injection';
import { controllerRegistry } from '@keelson/reconciler';
import { journal } from '../journal/journal.js';
import { loopReports } from '../loops/loop-reports.js';
import { replicaOf, stalenessOf, type InspectedProgram } from './inspected-program.js';
import type { Overview } from './model.js';
import { countObjects } from './objects.js';

export function overview(program: InspectedProgram): Overview {
  const { container } = program;
  const time = container.get(clock);
  const journals = container.get(journal).controllers;
  return {
    now: time.now(),
    program: container.get(settings).program,
    replica: replicaOf(program),
    stale: stalenessOf(program),
    objects: countObjects(program),
    controllers: container.get(controllerRegistry).states.map(({ name, depth, workers, busy, buckets }) => {
      const kept = journals.find((controller) => controller.name === name);
      return {
        name,
        kind: kept?.cache?.kind.kind,
        depth,
        workers,
        busy,
        runs: kept?.runCount ?? 0,
        errors: kept?.errorCount ?? 0,
        loops: container.get(loopReports).of(name).size,
        buckets: buckets.map(({ lease, ours, owner }) => ({ name: lease, owned: ours, holder: owner })),
      };
    }),
    informers: container.get(informerPool).all.map(({ name, size, status }) => ({
      name,
      size,
      phase: status.phase,
      staleForMs: status.phase === 'stale' ? time.monotonic() - status.since : undefined,
    })),
  };
}
