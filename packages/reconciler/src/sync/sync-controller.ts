import { perRun, provide, token, type Dependencies, type NoDependencies, type Provision } from '@keelson/injection';
import { checkJob, refuseOption } from '../controller/checks.js';
import { claims } from '../controller/claims.js';
import { controllerNeeds } from '../controller/job.js';
import { recorderOf } from '../events/recorder.js';
import { sourcesOf } from '../shell/follow.js';
import { operatorOf } from './operator.js';
import type { SyncOptions } from './options.js';
import { SyncJob } from './sync-job.js';

/** Describes a controller that is one function, and belongs to no kind. It runs at once, and whenever it is woken. */
export function syncController<D extends Dependencies = NoDependencies>(options: SyncOptions<D>): Provision {
  const { name, operator, degraded } = options;
  checkJob(name, options);
  if (typeof options.sync !== 'function') refuseOption(name, 'give it a "sync" function.');
  if (degraded && !operator?.kind.status?.conditions)
    refuseOption(name, '"degraded" needs an "operator" whose kind has status.conditions.');
  if (operator && operator.kind.namespaced !== !!operator.namespace)
    refuseOption(name, `give the operator ${operator.namespace ? 'no' : 'a'} "namespace".`);

  const provision = provide(token<SyncJob<D>>(`controller ${name}`), {
    inject: {
      ...controllerNeeds,
      claims,
      recorder: recorderOf(undefined),
      operator: operatorOf(options),
      sources: sourcesOf(options.wakeOn ?? []),
      make: perRun((options.inject ?? {}) as D),
    },
    create: (given) => {
      given.claims.claim(`the name "${name}"`, 'Give one of them another "name".');
      return new SyncJob(options, given);
    },
    start: (job) => job.start(),
    stop: (job) => job.stop(),
  });
  return { ...provision, controller: name };
}
