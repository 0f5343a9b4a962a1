import type { WebhookActivity } from '@keelson/webhook';
import { counter, gauge, histogram, obtain, single, type Family } from './family.js';
import { Exchanges } from './requests.js';

/** Prometheus's default, which controller-runtime keeps. */
const BOUNDS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];

/** A rate misses the first failure of a series that did not exist before it. */
function newExchanges(): Exchanges {
  const exchanges = new Exchanges(BOUNDS);
  exchanges.statuses.set(200, 0).set(500, 0);
  return exchanges;
}

/** Webhook requests, under controller-runtime's names. Counting begins with this call. */
export function webhookFamilies(activity: WebhookActivity): Family[] {
  const byPath = new Map<string, Exchanges>();
  activity.answers.subscribe(({ path, status, durationMs }) => {
    obtain(byPath, path, newExchanges).record(status, durationMs);
  });
  const all = (): [string, Exchanges][] =>
    [...activity.inFlight.keys()].map((path) => [path, obtain(byPath, path, newExchanges)]);

  return [
    counter('controller_runtime_webhook_requests_total', 'Webhook requests, by HTTP status.', () =>
      all().flatMap(([webhook, { statuses }]) =>
        [...statuses].map(([status, value]) => ({ labels: { code: String(status), webhook }, value })),
      ),
    ),
    histogram('controller_runtime_webhook_latency_seconds', 'How long webhooks took to answer.', () =>
      all().map(([webhook, { durations }]) => [{ webhook }, durations]),
    ),
    gauge('controller_runtime_webhook_requests_in_flight', 'Webhook requests that are being answered.', () =>
      [...activity.inFlight].map(([webhook, value]) => ({ labels: { webhook }, value })),
    ),
    gauge('keelson_webhook_certificate_expiry_timestamp_seconds', 'When the served certificate expires.', () => {
      const { certificateExpiry } = activity;
      return single(certificateExpiry === undefined ? undefined : certificateExpiry / 1000);
    }),
  ];
}
