// Writes config/monitoring: the Grafana dashboard, and the charts' alert rules as a file for any Prometheus.
import { alertRules } from '../packages/cli/src/manifests/alerts.js';
import { comment, toYaml } from '../packages/cli/src/manifests/files.js';
import { generateFile } from './generated-file.js';

const CHOSEN = 'job=~"$job"';
const series = (metric: string, more = ''): string => `${metric}{${CHOSEN}${more}}`;
const rate = (metric: string, more = ''): string => `rate(${series(metric, more)}[$__rate_interval])`;
const rateBy = (labels: string, metric: string, more = ''): string => `sum by (${labels}) (${rate(metric, more)})`;
const p99By = (labels: string, histogram: string): string =>
  `histogram_quantile(0.99, ${rateBy(`${labels}, le`, `${histogram}_bucket`)})`;
const maxBy = (labels: string, metric: string): string => `max by (${labels}) (${series(metric)})`;

/** A title, Grafana's name of the unit, and each query by its legend. */
type Panel = readonly [string, string, Readonly<Record<string, string>>];

const ROWS: Readonly<Record<string, readonly Panel[]>> = {
  Reconciles: [
    [
      'Runs',
      'ops',
      { '{{controller}} {{result}}': `${rateBy('controller, result', 'controller_runtime_reconcile_total')} > 0` },
    ],
    ['Time of a run, p99', 's', { '{{controller}}': p99By('controller', 'controller_runtime_reconcile_time_seconds') }],
    ['Keys that loop', 'short', { '{{controller}}': maxBy('controller', 'keelson_looping_keys') }],
  ],
  Queues: [
    ['Keys that wait', 'short', { '{{controller}}': `sum by (controller) (${series('workqueue_depth')})` }],
    ['Wait for a worker, p99', 's', { '{{controller}}': p99By('controller', 'workqueue_queue_duration_seconds') }],
    [
      'Oldest run under way',
      's',
      { '{{controller}}': maxBy('controller', 'workqueue_longest_running_processor_seconds') },
    ],
  ],
  'Caches and leadership': [
    ['Cached objects', 'short', { '{{resource}}': maxBy('resource', 'keelson_informer_objects') }],
    ['Time without a watch', 's', { '{{resource}}': maxBy('resource', 'keelson_informer_stale_seconds') }],
    ['Leases held', 'short', { '{{instance}}': `sum by (instance) (${series('leader_election_master_status')})` }],
  ],
  'API server': [
    ['Requests', 'reqps', { '{{method}}': rateBy('method', 'rest_client_requests_total') }],
    ['Failed requests', 'reqps', { '{{code}}': rateBy('code', 'rest_client_requests_total', ',code!~"2.."') }],
    ['Time of a request, p99', 's', { '{{verb}}': p99By('verb', 'rest_client_request_duration_seconds') }],
  ],
  Webhooks: [
    [
      'Calls',
      'reqps',
      { '{{webhook}} {{code}}': rateBy('webhook, code', 'controller_runtime_webhook_requests_total') },
    ],
    ['Time of a call, p99', 's', { '{{webhook}}': p99By('webhook', 'controller_runtime_webhook_latency_seconds') }],
    [
      'Certificate expires in',
      's',
      { '{{instance}}': `${series('keelson_webhook_certificate_expiry_timestamp_seconds')} - time()` },
    ],
  ],
  Process: [
    ['CPU', 'percentunit', { '{{instance}}': rate('process_cpu_seconds_total') }],
    [
      'Memory',
      'bytes',
      {
        '{{instance}} resident': series('process_resident_memory_bytes'),
        '{{instance}} heap': series('nodejs_heap_size_used_bytes'),
        '{{instance}} heap limit': series('nodejs_heap_size_limit_bytes'),
      },
    ],
    ['Longest block of the event loop', 's', { '{{instance}}': series('nodejs_eventloop_lag_max_seconds') }],
  ],
};

const datasource = { type: 'prometheus', uid: '${datasource}' };
const [WIDTH, HEIGHT] = [8, 7];

function rowOf([title, panels]: [string, readonly Panel[]], index: number): object[] {
  const y = index * (HEIGHT + 1);
  const charts = panels.map(([name, unit, queries], column) => ({
    type: 'timeseries',
    title: name,
    gridPos: { x: column * WIDTH, y: y + 1, w: WIDTH, h: HEIGHT },
    datasource,
    fieldConfig: { defaults: { unit }, overrides: [] },
    targets: Object.entries(queries).map(([legendFormat, expr], at) => ({ refId: 'ABC'[at], expr, legendFormat })),
  }));
  return [{ type: 'row', title, collapsed: false, gridPos: { x: 0, y, w: 3 * WIDTH, h: 1 }, panels: [] }, ...charts];
}

const dashboard = {
  uid: 'keelson',
  title: 'Keelson',
  description: 'The controllers, caches, webhooks and process of a Keelson program.',
  schemaVersion: 39,
  time: { from: 'now-3h', to: 'now' },
  refresh: '30s',
  templating: {
    list: [
      { type: 'datasource', name: 'datasource', label: 'Prometheus', query: 'prometheus' },
      {
        type: 'query',
        name: 'job',
        label: 'Program',
        datasource,
        query: 'label_values(keelson_tracker_dependencies, job)',
        refresh: 2,
      },
    ],
  },
  panels: Object.entries(ROWS)
    .flatMap(rowOf)
    .map((panel, index) => ({ id: index + 1, ...panel })),
};

const ALERTS_NOTE = `Written by "npm run generate". Rules for the programs whose job begins with "keelson-".
For a program of your own, change that matcher.`;

export function generateMonitoring(check: boolean): string[] {
  const groups = [{ name: 'keelson', rules: alertRules('job=~"keelson-.+"') }];
  return [
    ...generateFile('config/monitoring/dashboard.json', `${JSON.stringify(dashboard, undefined, 2)}\n`, check),
    ...generateFile('config/monitoring/alerts.yaml', comment(ALERTS_NOTE) + toYaml([{ groups }]), check),
  ];
}
