import {
  clock,
  logger,
  perRun,
  provide,
  settings,
  token,
  type Dependencies,
  type NoDependencies,
  type Provision,
} from '@keelson/injection';
import { controllerNeeds } from '../controller/factory.js';
import { checkControllerOptions, refuseOption } from '../controller/definition.js';
import { recorderOf } from '../events/recorder.js';
import { sourcesOf } from '../shell/wake-sources.js';
import { operatorOf } from './operator.js';
import type { SyncOptions } from './options.js';
import { SyncRunner } from './sync-runner.js';

/**
 * Describes a controller that is one function, and belongs to no kind. It runs at once, and whenever what it read changes.
 *
 * @example
 * ```ts
 * const census = syncController({
 *   name: 'census',
 *   inject: { nodes: lister(Node) },
 *   sync: ({ nodes }, { log }) => log.info('Counted', { nodes: nodes.list().length }),
 * });
 * ```
 */
export function syncController<D extends Dependencies = NoDependencies>(options: SyncOptions<D>): Provision {
  const { name, operator, degraded } = options;
  checkControllerOptions(name, options);
  if (typeof options.sync !== 'function') refuseOption(name, 'give it a "sync" function.');
  if (degraded && !operator?.kind.status?.conditions)
    refuseOption(name, '"degraded" needs an "operator" whose kind has status.conditions.');
  if (operator && operator.kind.namespaced !== !!operator.namespace)
    refuseOption(name, `give the operator ${operator.namespace ? 'no' : 'a'} "namespace".`);

  const provision = provide(token<SyncRunner<D>>(`controller ${name}`), {
    inject: {
      ...controllerNeeds,
      clock,
      logger,
      settings,
      recorder: recorderOf(undefined),
      operator: operatorOf(options),
      sources: sourcesOf(name, options.wakeOn),
      make: perRun((options.inject ?? {}) as D),
    },
    create: (given) => new SyncRunner(options, given),
    start: (runner) => runner.start(),
    stop: (runner) => runner.stop(),
  });
  return { ...provision, controller: name };
}
