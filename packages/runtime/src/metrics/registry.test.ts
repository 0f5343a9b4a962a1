import type { Logger } from '@keelson/injection';
import { ConfigMap, Secret } from '@keelson/kube/kinds';
import { Counter, Gauge, Histogram, register } from 'prom-client';
import { expect, it, vi } from 'vitest';
import { Distribution, histogram } from './family.js';
import { MetricsRegistry } from './registry.js';
import { ServerWarnings } from './warnings.js';

function recording() {
  const log = { debug: vi.fn(), info: vi.fn(), warn: vi.fn(), error: vi.fn(), with: (): Logger => log };
  return log;
}

const named = (name: string) => ({ name, help: 'Help.', registers: [] });

it('keeps the metrics of two programs apart, and out of the global registry', async () => {
  const [one, other] = [new MetricsRegistry(recording()), new MetricsRegistry(recording())];
  one.add(new Counter(named('orders_total'))).inc(2);
  other.add(new Counter(named('orders_total')));
  expect((await one.render()).text).toContain('\norders_total 2\n');
  expect((await other.render()).text).toContain('\norders_total 0\n');
  expect(register.getMetricsAsArray()).toEqual([]);
});

it('refuses a second metric of one name', () => {
  const add = () => new MetricsRegistry(recording()).add(new Counter(named('rest_client_requests_total')));
  expect(add).toThrow(/Two metrics are named rest_client_requests_total. Rename/);
});

it('leaves out only the metric that cannot be collected', async () => {
  const log = recording();
  const registry = new MetricsRegistry(log);
  registry.add(new Gauge({ ...named('broken'), collect: () => Promise.reject(new Error('No.')) }));
  registry.add(new Gauge(named('sound')));
  const { text } = await registry.render();
  expect(text).toContain('\nsound 0\n');
  expect(text).not.toContain('broken');
  expect(log.error.mock.calls).toMatchObject([[expect.any(String), { metric: 'broken' }]]);
});

it('sorts durations into buckets as prom-client does, and writes small bounds as Go does', async () => {
  const buckets = [0.005, 0.1, 1];
  const ours = new Distribution(buckets);
  const theirs = new Histogram({ ...named('took'), buckets });
  for (const ms of [0, 5, 5.001, 100, 999, 1000, 60_000]) {
    ours.observeMs(ms);
    theirs.observe(ms / 1000);
  }
  const [one, other] = [new MetricsRegistry(recording()), new MetricsRegistry(recording())];
  one.add(histogram('took', 'Help.', () => [[{}, ours]]));
  other.add(theirs);
  expect(await one.render()).toEqual(await other.render());

  const small = new Distribution([1e-8, 9.999999999999999e-5]).samples('took', {});
  expect(small.slice(0, 2).map(({ labels }) => labels['le'])).toEqual(['1e-08', '9.999999999999999e-05']);
});

it.each([
  { title: 'separate headers', warnings: ['299 - "a"', '299 - "b"', '299 - "a"'], want: ['a', 'b'] },
  { title: 'joined headers', warnings: '299 - "a, \\"b\\"", 299 - "c\\\\"', want: ['a, "b"', 'c\\'] },
  { title: "a proxy's own", warnings: '110 cache "Response is stale"', want: [] },
  { title: 'one about a Secret', kind: Secret, warnings: '299 - "hunter2"', want: ['not shown for a Secret'] },
])('logs warnings: $title', ({ kind = ConfigMap, warnings, want }) => {
  const log = recording();
  const attempt = { verb: 'create', kind };
  new ServerWarnings(log).log({ method: 'POST', attempt, status: 201, durationMs: 1, warnings });
  expect(log.warn.mock.calls.map(([, fields]) => fields.warning)).toEqual(want);
});
