import { logger, token, type Logger, type Token } from '@keelson/injection';
import { KeelsonError, type Cluster } from '@keelson/kube';
import type { Metric } from 'prom-client';
import type { Family } from './family.js';
import { RequestCounts } from './requests.js';
import { ServerWarnings } from './warnings.js';

/** What one program serves at `/metrics`. */
export interface Metrics {
  /** Serves a prom-client metric, and returns it. Make it with `registers: []`, to keep it out of the global registry. */
  add<M extends Metric>(metric: M): M;
  /** Counts the requests of a further cluster, and logs its warnings. The program's own cluster is observed already. */
  observe(cluster: Cluster): void;
}

export class MetricsRegistry implements Metrics {
  readonly #log: Logger;
  readonly #byName = new Map<string, Metric | Family>();
  readonly #observed = new WeakSet<Cluster>();
  readonly #requests = new RequestCounts();
  readonly #warnings: ServerWarnings;

  constructor(log: Logger) {
    this.#log = log;
    this.#warnings = new ServerWarnings(log);
    for (const family of this.#requests.families()) this.add(family);
  }

  add<M extends Metric | Family>(metric: M): M {
    // prom-client's metrics have a name, though its types leave that out.
    const { name } = metric as Family;
    if ((this.#byName.get(name) ?? metric) !== metric) {
      throw new KeelsonError(`Two metrics are named ${name}. Rename yours, or make it once, in a singleton.`);
    }
    this.#byName.set(name, metric);
    return metric;
  }

  observe(cluster: Cluster): void {
    if (this.#observed.has(cluster)) return;
    this.#observed.add(cluster);
    const count = this.#requests.counterFor(cluster.server);
    cluster.requests.subscribe((report) => {
      count(report);
      if (report.warnings) this.#warnings.log(report);
    });
  }

  async render(): Promise<{ contentType: string; text: string }> {
    // Loaded by the first scrape, so that it adds nothing to start-up.
    const { default: prometheus } = await import('prom-client');
    const registry = new prometheus.Registry();
    const texts = [...this.#byName].map(async ([name, metric]) => {
      try {
        registry.registerMetric(metric as Metric);
        return `${await registry.getSingleMetricAsString(name)}\n`;
      } catch (error) {
        this.#log.error('Left a metric out, because it cannot be collected', { metric: name, error });
        return '';
      }
    });
    return { contentType: registry.contentType, text: (await Promise.all(texts)).join('') };
  }
}

export const metricsRegistry: Token<MetricsRegistry> = token('metrics registry', {
  inject: { log: logger },
  create: ({ log }) => new MetricsRegistry(log),
});

export const metrics: Token<Metrics> = token('metrics', {
  inject: { registry: metricsRegistry },
  create: ({ registry }): Metrics => registry,
});
