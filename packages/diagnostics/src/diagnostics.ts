import {
  clock,
  cluster,
  informerPool,
  logger,
  provide,
  token,
  type Container,
  type Part,
  type Plan,
} from '@keelson/injection';
import { controllerRegistry } from '@keelson/reconciler';
import { tracker } from '@keelson/tracker';
import type { InspectedProgram } from './explain/inspected-program.js';
import { journal } from './journal/journal.js';
import { loopReports } from './loops/loop-reports.js';
import { MetricsExporter } from './metrics/exporter.js';
import { metrics } from './metrics/registry.js';
import { webhookActivity } from './metrics/webhook-activity.js';
import { observing, runObservers } from './observers.js';
import type { Reply } from './reply.js';
import { observingWebhooks } from './webhook-observer.js';

/** What `Diagnostics` reads from the container. */
const inspected = provide(token<unknown>('diagnostics'), {
  inject: {
    clock,
    cluster,
    controllerRegistry,
    informerPool,
    journal,
    logger,
    loopReports,
    metrics,
    runObservers,
    tracker,
    webhookActivity,
  },
  create: () => undefined,
});

/**
 * Answers `/metrics` and `/debug/` for a program that has `Diagnostics.parts` among its own. Make it once the container
 * has made its values and before it starts them: counting begins then.
 */
export class Diagnostics {
  /** The parts that observe a program. It behaves the same without them. */
  static readonly parts: Part = [observing, observingWebhooks, inspected];

  readonly #program: InspectedProgram;
  readonly #exporter: MetricsExporter;

  constructor(container: Container, plan: Plan) {
    this.#program = { container, plan };
    this.#exporter = new MetricsExporter(container);
  }

  /** Starts the timer that measures event-loop lag. With `debug`, it also records the runs for `/debug/`. */
  start({ debug }: { readonly debug: boolean }): void {
    if (debug) this.#program.container.get(journal).record();
    this.#exporter.eventLoopLag.start();
  }

  stop(): void {
    this.#exporter.eventLoopLag.stop();
  }

  metrics(): Promise<Reply> {
    return this.#exporter.scrape();
  }

  /** Takes the path and query of a request below `/debug`. Its code is loaded by the first request, not at start-up. */
  async debug(url: string): Promise<Reply> {
    const { answerDebugRequest } = await import('./page/routes.js');
    return await answerDebugRequest(this.#program, url);
  }
}
