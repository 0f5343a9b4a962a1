export interface AlertRule {
  readonly alert: string;
  readonly expr: string;
  readonly for: string;
  readonly labels: { readonly severity: 'warning' | 'critical' };
  readonly annotations: { readonly summary: string };
}

/** Prometheus rules for any Keelson program. `job` is a list of label matchers that chooses its series. */
export function alertRules(job: string): AlertRule[] {
  const rate = (metric: string, window: string, more = ''): string => `rate(${metric}{${job}${more}}[${window}])`;
  const share = (by: string, part: string, whole: string): string =>
    `sum by (${by}) (${part}) / sum by (${by}) (${whole})`;
  const rule = (
    alert: string,
    severity: 'warning' | 'critical',
    expr: string,
    lasting: string,
    summary: string,
  ): AlertRule => ({
    alert: `Keelson${alert}`,
    expr,
    for: lasting,
    labels: { severity },
    annotations: { summary },
  });
  return [
    rule(
      'ProgramDown',
      'critical',
      `absent(process_start_time_seconds{${job}})`,
      '5m',
      'No replica reports metrics. Check its Pods.',
    ),
    rule(
      'BucketWithoutOwner',
      'critical',
      `max by (namespace, job, controller, lease) (keelson_bucket_owned{${job}}) == 0`,
      '2m',
      'Some keys are not reconciled. Check the log for Lease errors.',
    ),
    rule(
      'CacheStale',
      'warning',
      `keelson_informer_stale_seconds{${job},declared="true"} > 120`,
      '0m',
      'A replica cannot watch. Its /readyz says why.',
    ),
    rule(
      'KeysLooping',
      'warning',
      `keelson_looping_keys{${job}} > 0`,
      '5m',
      'A key enqueues itself or fights another writer. The log names the fields.',
    ),
    rule(
      'ReconcilesFailing',
      'warning',
      `${share('namespace, job, controller', rate('controller_runtime_reconcile_errors_total', '10m'), rate('controller_runtime_reconcile_total', '10m'))} > 0.2`,
      '30m',
      "Many runs fail. The log and the objects' conditions say why.",
    ),
    rule(
      'QueueBehind',
      'warning',
      `histogram_quantile(0.9, sum by (namespace, job, name, le) (${rate('workqueue_queue_duration_seconds_bucket', '10m')})) > 10`,
      '30m',
      'Keys wait long for a worker.',
    ),
    rule(
      'RunStuck',
      'warning',
      `workqueue_longest_running_processor_seconds{${job}} > 240`,
      '0m',
      'A run is near or past the default deadline of five minutes.',
    ),
    rule(
      'ApiRequestsFailing',
      'warning',
      `${share('namespace, job', rate('rest_client_requests_total', '5m', ',code=~"<error>|401|403|429|5.."'), rate('rest_client_requests_total', '5m'))} > 0.1`,
      '15m',
      'The API server is unreachable or refuses the program.',
    ),
    rule(
      'WebhookFailing',
      'critical',
      `sum by (namespace, job, webhook) (${rate('controller_runtime_webhook_requests_total', '5m', ',code="500"')}) > 0`,
      '10m',
      "A webhook fails. Users' writes may be refused.",
    ),
    rule(
      'CertificateExpiring',
      'warning',
      `keelson_webhook_certificate_expiry_timestamp_seconds{${job}} - time() < 7 * 86400`,
      '0m',
      'The webhook certificate has not been renewed.',
    ),
    rule(
      'EventLoopBlocked',
      'warning',
      `nodejs_eventloop_lag_max_seconds{${job}} > 1`,
      '5m',
      'Synchronous work or throttling delays admissions and Leases.',
    ),
    rule(
      'HeapNearlyFull',
      'warning',
      `min_over_time(nodejs_heap_size_used_bytes{${job}}[10m]) / nodejs_heap_size_limit_bytes > 0.7`,
      '0m',
      'Raise the memory limit, and the heap with it.',
    ),
  ];
}
