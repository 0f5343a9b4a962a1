import { errorType, objectAttributes, type Tracer, type WorkSpan } from '@keelson/injection';
import { parseKey } from '@keelson/kube';
import type { RunReport } from '../activity.js';
import type { Job } from './job.js';
import type { ActiveRun } from './run.js';

export function beginRunSpan(tracer: Tracer, { name, cache }: Job, run: ActiveRun): WorkSpan {
  const causes = run.trail?.causes ?? [];
  const attributes = {
    'keelson.controller': name,
    'keelson.key': run.key,
    'keelson.run.id': run.id,
    'keelson.run.causes': [...new Set(causes.map(({ type }) => type))],
    ...(cache && objectAttributes(cache.kind, parseKey(run.key))),
  };
  const changes = causes.filter((cause) => 'object' in cause);
  return tracer.run(`${run.term ? 'reconcile' : 'observe'} ${name}`, attributes, changes);
}

export function endRunSpan(
  span: WorkSpan,
  { result, error, waitedMs, record }: Pick<RunReport, 'result' | 'error' | 'waitedMs' | 'record'>,
): void {
  span.describe({ 'keelson.run.result': result, 'keelson.run.waited_ms': waitedMs });
  // The error itself may quote a Secret. The record's message does not.
  if (result !== 'success' && result !== 'requeue') span.fail(errorType(error), record?.error);
  span.end();
}
