import {
  clock,
  informerPool,
  logger,
  neededValues,
  random,
  runObserver,
  settings,
  token,
  type Dependency,
  type Token,
} from '@keelson/injection';
import { tracker } from '@keelson/tracker';
import { leadership } from '../leadership.js';
import { loopGuards } from '../loops/loop-guard.js';
import { CatchUp } from './catch-up.js';
import { Controller } from './controller.js';
import type { ControllerDefinition } from './definition.js';
import { workQueues } from './queue.js';
import { controllerRegistry } from './registry.js';

const TIMEOUT_MS = 300_000;
const RESYNC_MS = 36_000_000;

const services = {
  clock,
  random,
  logger,
  settings,
  informerPool,
  tracker,
  leadership,
  workQueues,
  loopGuards,
  controllerRegistry,
  runObserver,
};

type CreateController = (definition: ControllerDefinition, needed: (except: Dependency) => unknown[]) => Controller;

/** Fills in a controller's defaults, makes its services, and registers it. */
const createController: Token<CreateController> = token('', {
  inject: services,
  create: (given) => (definition, needed) => {
    const { name, cache, workers, timeoutMs = TIMEOUT_MS, resyncMs } = definition;
    const log = given.logger.with({ controller: name });
    const caches = given.informerPool.heldBy(needed(leadership));
    const controller = new Controller(
      {
        ...definition,
        workers: workers ?? given.settings.workers,
        timeoutMs,
        resyncMs: resyncMs ?? given.settings.resyncMs ?? RESYNC_MS,
        drainMs: given.settings.drainMs,
        runIdPrefix: Math.floor(given.random() * 36 ** 5).toString(36),
      },
      {
        clock: given.clock,
        log,
        queue: given.workQueues(name, definition.retry),
        tracker: given.tracker,
        leadership: given.leadership,
        catchUp: new CatchUp(given.informerPool, caches, given.clock, log),
        loops: given.loopGuards(name, cache),
        observer: given.runObserver,
      },
    );
    given.controllerRegistry.add(controller);
    return controller;
  },
});

/** A part calls `createController(definition, neededValues)`. The controller waits for the caches that the part injects. */
export const controllerNeeds = { createController, neededValues };
