import type { ServerResponse } from 'node:http';
import { clock, cluster, informerPool, type Container } from '@keelson/injection';
import { activity, loops } from '@keelson/reconciler';
import { tracker } from '@keelson/tracker';
import { webhookActivity } from '@keelson/webhook';
import { cacheFamilies } from './caches.js';
import { controllerFamilies } from './controllers.js';
import { leadershipFamilies } from './leadership.js';
import { loopFamilies } from './loops.js';
import { LoopLag, processFamilies } from './process.js';
import { metricsRegistry, type MetricsRegistry } from './registry.js';
import { webhookFamilies } from './webhooks.js';

/** What an `Exporter` takes from the container. */
export const measured = { activity, clock, cluster, informerPool, loops, metricsRegistry, tracker, webhookActivity };

/** What `/metrics` says. It counts from the moment that it is made, which must be before anything starts. */
export class Exporter {
  readonly lag = new LoopLag();
  readonly registry: MetricsRegistry;

  constructor(container: Container) {
    this.registry = container.get(metricsRegistry);
    this.registry.observe(container.get(cluster));
    const families = [
      controllerFamilies(container.get(activity)),
      leadershipFamilies(container.get(activity)),
      loopFamilies(container.get(activity), container.get(loops)),
      cacheFamilies(container.get(informerPool), container.get(tracker), container.get(clock)),
      webhookFamilies(container.get(webhookActivity)),
      processFamilies(),
      this.lag.families(),
    ];
    for (const family of families.flat()) this.registry.add(family);
  }

  async answer(response: ServerResponse): Promise<void> {
    this.lag.turnOver();
    const { contentType, text } = await this.registry.render();
    response.writeHead(200, { 'content-type': contentType }).end(text);
  }
}
