import type { RequestReport } from '@keelson/kube';
import { counter, Distribution, histogram, obtain, type Family } from './family.js';

/** client-go's. */
const BOUNDS = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60];

/** Requests that went to one place, by their status. One without an answer has none. */
export class Exchanges {
  readonly statuses = new Map<number | undefined, number>();
  readonly durations: Distribution;

  constructor(bounds: readonly number[]) {
    this.durations = new Distribution(bounds);
  }

  record(status: number | undefined, durationMs: number): void {
    this.statuses.set(status, (this.statuses.get(status) ?? 0) + 1);
    this.durations.observeMs(durationMs);
  }
}

const newExchanges = (): Exchanges => new Exchanges(BOUNDS);

/** Requests to API servers, under client-go's names. */
export class RequestCounts {
  readonly #byHost = new Map<string, Map<string, Exchanges>>();

  counterFor(server: string): (report: RequestReport) => void {
    // A test's transport may name its server in any way.
    const host = URL.canParse(server) ? new URL(server).host : server;
    const byMethod = obtain(this.#byHost, host, () => new Map<string, Exchanges>());
    return ({ method, status, durationMs }) => obtain(byMethod, method, newExchanges).record(status, durationMs);
  }

  families(): Family[] {
    const all = (): { host: string; method: string; exchanges: Exchanges }[] =>
      [...this.#byHost].flatMap(([host, byMethod]) =>
        [...byMethod].map(([method, exchanges]) => ({ host, method, exchanges })),
      );
    return [
      counter('rest_client_requests_total', 'Requests to the API server.', () =>
        all().flatMap(({ host, method, exchanges }) =>
          [...exchanges.statuses].map(([status, value]) => ({
            labels: { code: String(status ?? '<error>'), host, method },
            value,
          })),
        ),
      ),
      histogram('rest_client_request_duration_seconds', 'How long the API server took to answer.', () =>
        all().map(({ host, method, exchanges }) => [{ host, verb: method }, exchanges.durations]),
      ),
    ];
  }
}
