# Written by "npm run generate". Rules for the programs whose job begins with "keelson-".
# For a program of your own, change that matcher.
groups:
  - name: keelson
    rules:
      - alert: KeelsonProgramDown
        expr: absent(process_start_time_seconds{job=~"keelson-.+"})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No replica reports metrics. Check its Pods.
      - alert: KeelsonBucketWithoutOwner
        expr: max by (namespace, job, controller, lease) (keelson_bucket_owned{job=~"keelson-.+"}) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Some keys are not reconciled. Check the log for Lease errors.
      - alert: KeelsonCacheStale
        expr: keelson_informer_stale_seconds{job=~"keelson-.+",declared="true"} > 120
        for: 0m
        labels:
          severity: warning
        annotations:
          summary: A replica cannot watch. Its /readyz says why.
      - alert: KeelsonKeysLooping
        expr: keelson_looping_keys{job=~"keelson-.+"} > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A key enqueues itself or fights another writer. The log names the fields.
      - alert: KeelsonReconcilesFailing
        expr: sum by (namespace, job, controller) (rate(controller_runtime_reconcile_errors_total{job=~"keelson-.+"}[10m])) / sum by (namespace, job, controller) (rate(controller_runtime_reconcile_total{job=~"keelson-.+"}[10m])) > 0.2
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Many runs fail. The log and the objects' conditions say why.
      - alert: KeelsonQueueBehind
        expr: histogram_quantile(0.9, sum by (namespace, job, name, le) (rate(workqueue_queue_duration_seconds_bucket{job=~"keelson-.+"}[10m]))) > 10
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Keys wait long for a worker.
      - alert: KeelsonRunStuck
        expr: workqueue_longest_running_processor_seconds{job=~"keelson-.+"} > 240
        for: 0m
        labels:
          severity: warning
        annotations:
          summary: A run is near or past the default deadline of five minutes.
      - alert: KeelsonApiRequestsFailing
        expr: sum by (namespace, job) (rate(rest_client_requests_total{job=~"keelson-.+",code=~"<error>|401|403|429|5.."}[5m])) / sum by (namespace, job) (rate(rest_client_requests_total{job=~"keelson-.+"}[5m])) > 0.1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The API server is unreachable or refuses the program.
      - alert: KeelsonWebhookFailing
        expr: sum by (namespace, job, webhook) (rate(controller_runtime_webhook_requests_total{job=~"keelson-.+",code="500"}[5m])) > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: A webhook fails. Users' writes may be refused.
      - alert: KeelsonCertificateExpiring
        expr: keelson_webhook_certificate_expiry_timestamp_seconds{job=~"keelson-.+"} - time() < 7 * 86400
        for: 0m
        labels:
          severity: warning
        annotations:
          summary: The webhook certificate has not been renewed.
      - alert: KeelsonEventLoopBlocked
        expr: nodejs_eventloop_lag_max_seconds{job=~"keelson-.+"} > 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Synchronous work or throttling delays admissions and Leases.
      - alert: KeelsonHeapNearlyFull
        expr: min_over_time(nodejs_heap_size_used_bytes{job=~"keelson-.+"}[10m]) / nodejs_heap_size_limit_bytes > 0.7
        for: 0m
        labels:
          severity: warning
        annotations:
          summary: Raise the memory limit, and the heap with it.
