import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Cluster } from '@keelson/kube';
import { ConfigMap, Event as KubeEvent } from '@keelson/kube/kinds';
import { startFaultProxy, type ControlPlane } from '@keelson/testing';
import { expect, it, onTestFinished } from 'vitest';
import { freshNamespace, repository, startController, useControlPlane } from '../support/index.js';
import { Exposition } from './fixtures/exposition.js';

const MAPS = { controller: 'maps' };
const QUEUE = { controller: 'maps', name: 'maps' };

let plane: ControlPlane;
let admin: Cluster;

useControlPlane((started) => ({ plane, admin } = started));

async function proxied() {
  const proxy = await startFaultProxy(plane);
  onTestFinished(() => proxy.stop());
  return proxy;
}

/** Runs the program on a namespace of its own. */
async function measured({ kubeconfig = plane.kubeconfig, wait = true, flags = ['--disable-ha'] } = {}) {
  const namespace = await freshNamespace(plane);
  const args = [
    '--local',
    `--namespace=${namespace}`,
    `--system-namespace=own-${namespace.slice(-6)}`,
    '--workers=2',
    ...flags,
  ];
  const running = await startController('test/runtime/fixtures/measured.ts', { kubeconfig, args, wait });
  const scrape = () => Exposition.scrape(running.url);
  return {
    namespace,
    running,
    scrape,
    create: (name: string, labels: Record<string, string> = { does: name }) =>
      admin.client(ConfigMap).create({ metadata: { namespace, name, labels } }),
    /** Waits for a scrape that passes the check, and returns it. */
    until: (check: (metrics: Exposition) => void) =>
      running.until(async () => {
        const metrics = await scrape();
        check(metrics);
        return metrics;
      }),
  };
}

it('counts runs by result, from before the first scrape, and logs each with its controller, key and id', async () => {
  const { namespace, running, create, scrape, until } = await measured();
  await create('greet');
  await running.printed(/Began/);
  const total = 'controller_runtime_reconcile_total';
  const first = await until((metrics) => expect(metrics.value(total, { ...MAPS, result: 'success' })).toBe(1));
  expect(first.value(total, { result: 'error' })).toBe(0);
  expect(first.value('greetings_total', { text: 'say "hi"\\\n' })).toBe(1);
  expect(first.value('workqueue_retries_total', QUEUE)).toBe(0);

  await create('give-up');
  await create('requeue');
  const second = await until((metrics) => expect(metrics.value(total)).toBe(3));
  expect(second.value(total, { result: 'error' })).toBe(1);
  expect(second.value(total, { result: 'requeue_after' })).toBe(1);
  expect(second.value('controller_runtime_reconcile_errors_total', MAPS)).toBe(1);
  expect(second.value('controller_runtime_reconcile_time_seconds_count', MAPS)).toBe(3);
  for (const name of ['adds_total', 'queue_duration_seconds_count', 'work_duration_seconds_count']) {
    expect(second.value(`workqueue_${name}`, QUEUE), name).toBe(3);
  }

  await create('fail');
  await until((metrics) => expect(metrics.value('controller_runtime_reconcile_errors_total')).toBeGreaterThan(3));
  const third = await scrape();
  expect(third.value('controller_runtime_terminal_reconcile_errors_total', MAPS)).toBe(1);
  expect(third.value('workqueue_retries_total', QUEUE)).toBeGreaterThan(3);

  const lines = running.logs.filter(({ key }) => key === `${namespace}/fail`);
  const began = lines.filter(({ message }) => message === 'Began');
  expect(began[0]).toMatchObject({ ...MAPS, run: expect.any(String) });
  expect(began[1]?.['run']).not.toBe(began[0]?.['run']);
  expect(lines.find(({ error }) => error)).toMatchObject({ ...MAPS, run: began[0]?.['run'] });
});

it('shows busy workers, waiting keys and a blocked event loop', async () => {
  const { running, create, until } = await measured();
  for (const name of ['one', 'two']) await create(name, { does: 'wait' });
  await create('three');
  await running.printed(/Began.*Began/s);
  const busy = await until((metrics) => expect(metrics.value('workqueue_depth', QUEUE)).toBe(1));
  expect(busy.value('controller_runtime_active_workers', MAPS)).toBe(2);
  expect(busy.value('controller_runtime_max_concurrent_reconciles', MAPS)).toBe(2);
  const longest = busy.value('workqueue_longest_running_processor_seconds', QUEUE)!;
  expect(longest).toBeGreaterThan(0);
  expect(busy.value('workqueue_unfinished_work_seconds', QUEUE)).toBeGreaterThan(longest);

  running.signal('SIGUSR2');
  const idle = await until((metrics) => expect(metrics.value('controller_runtime_reconcile_total')).toBe(3));
  for (const name of ['depth', 'longest_running_processor_seconds', 'unfinished_work_seconds']) {
    expect(idle.value(`workqueue_${name}`), name).toBe(0);
  }
  expect(idle.value('controller_runtime_active_workers')).toBe(0);
  expect(idle.value('controller_runtime_reconcile_time_seconds_sum')).toBeGreaterThan(longest);
  expect(idle.value('workqueue_queue_duration_seconds_sum')).toBeGreaterThan(0);

  await create('block');
  const lag = 'nodejs_eventloop_lag_max_seconds';
  const blocked = await until((metrics) => expect(metrics.value(lag)).toBeGreaterThan(0.3));
  await until((metrics) => expect(metrics.value(lag)).toBeLessThan(0.3));
  expect(blocked.value('process_cpu_seconds_total')).toBeGreaterThan(busy.value('process_cpu_seconds_total')!);
  expect(Date.now() / 1000 - blocked.value('process_start_time_seconds')!).toSatisfy((age) => age > 0 && age < 600);
  const ascending = ['nodejs_heap_size_used_bytes', 'nodejs_heap_size_total_bytes', 'nodejs_heap_size_limit_bytes'];
  const sizes = [1e6, ...ascending.map((name) => blocked.value(name)!)];
  expect(sizes).toEqual(sizes.toSorted((one, other) => one - other));
  expect(blocked.value('process_resident_memory_bytes')).toBeGreaterThan(1e7);
});

it('sums on-demand informers by resource, and names no object of a user', async () => {
  const { namespace, create, until } = await measured();
  for (const name of ['private-a', 'private-b']) await create(name, { does: 'look' });
  const metrics = await until((now) => expect(now.value('controller_runtime_reconcile_total')).toBe(2));
  expect(metrics.select('keelson_informers', { resource: 'secrets', phase: 'current' })).toMatchObject([
    { labels: { declared: 'false' }, value: 2 },
  ]);
  expect(metrics.value('keelson_informer_objects', { resource: 'configmaps', declared: 'true' })).toBe(2);
  expect(metrics.text).not.toMatch(new RegExp(`private|${namespace}`));

  const tracked = metrics.value('keelson_tracker_dependencies')!;
  await admin.client(ConfigMap).delete({ namespace, name: 'private-a' });
  await until((now) => expect(now.value('keelson_tracker_dependencies')).toBeLessThan(tracked));
});

it('answers before the API server does, counts every request, and shows a stale cache', async () => {
  const proxy = await proxied();
  const gate = new EventTarget();
  const connecting = proxy.once({ path: '/version' }, { delay: once(gate, 'open') });
  const { running, scrape, until } = await measured({ kubeconfig: proxy.kubeconfig, wait: false });
  await connecting;
  const maps = { resource: 'configmaps', declared: 'true' };
  expect((await scrape()).value('keelson_informers', { ...maps, phase: 'syncing' })).toBeGreaterThan(0);

  gate.dispatchEvent(new Event('open'));
  await running.ready();
  const { host } = new URL(proxy.server);
  const ready = await until((metrics) => {
    expect(metrics.value('rest_client_requests_total', { host })).toBe(proxy.requests.length);
  });
  expect(ready.value('rest_client_requests_total', { method: 'POST', code: '201' })).toBeGreaterThan(0);
  expect(ready.value('rest_client_request_duration_seconds_count', { host, verb: 'GET' })).toBe(
    ready.value('rest_client_requests_total', { method: 'GET' }),
  );
  expect(ready.value('keelson_informer_stale_seconds')).toBe(0);

  proxy.refuse();
  await until((metrics) => {
    expect(metrics.value('keelson_informer_stale_seconds', maps)).toBeGreaterThan(0);
    expect(metrics.value('keelson_informers', { ...maps, phase: 'current' })).toBe(0);
    expect(metrics.value('rest_client_requests_total', { code: '<error>' })).toBeGreaterThan(0);
  });
  proxy.heal();
  await until((metrics) => expect(metrics.value('keelson_informer_stale_seconds', maps)).toBe(0));
});

it('counts webhook requests, and gives the expiry of the certificate', async () => {
  const { running, create, scrape, until } = await measured();
  const webhook = { webhook: '/validate/configmaps' };
  const creating = create('slow', { judged: 'slowly' });
  await running.printed(/Judging/);
  const during = await scrape();
  expect(during.value('controller_runtime_webhook_requests_in_flight', webhook)).toBe(1);
  expect(during.value('controller_runtime_webhook_requests_total', { ...webhook, code: '500' })).toBe(0);

  running.signal('SIGUSR2');
  await creating;
  await expect(create('bad', { judged: 'badly' })).rejects.toThrow(/webhook/);
  const after = await until((now) => expect(now.value('controller_runtime_webhook_requests_total', webhook)).toBe(2));
  expect(after.value('controller_runtime_webhook_requests_total', { ...webhook, code: '500' })).toBe(1);
  expect(after.value('controller_runtime_webhook_latency_seconds_count', webhook)).toBe(2);
  expect(after.value('controller_runtime_webhook_requests_in_flight', webhook)).toBe(0);
  const days = (after.value('keelson_webhook_certificate_expiry_timestamp_seconds')! - Date.now() / 1000) / 86_400;
  expect(days).toBeCloseTo(3650, 1);
});

it('is ready with a bucket that has no owner, shows that, and then its leader', async () => {
  const proxy = await proxied();
  const reply = { status: 500, body: '{}' };
  proxy.always(({ method, path, query }) => method !== 'GET' && !query['dryRun'] && path.includes('/leases'), {
    reply,
  });
  const { until } = await measured({ kubeconfig: proxy.kubeconfig, flags: [] });
  const orphaned = await until((metrics) => expect(metrics.value('keelson_bucket_owned', MAPS)).toBe(0));
  const name = orphaned.select('keelson_bucket_owned', MAPS)[0]!.labels['lease']!;
  expect(orphaned.value('leader_election_master_status', { name })).toBe(0);

  proxy.heal();
  const led = await until((metrics) => expect(metrics.value('leader_election_master_status', { name })).toBe(1));
  expect(led.value('keelson_bucket_owned', { lease: name })).toBe(1);
});

it("logs each of the API server's warnings once, and combines and limits Events", async () => {
  const { namespace, running, create } = await measured();
  await create('misspell');
  await running.printed(/slip/);
  expect(running.logs.filter(({ warning }) => warning)).toMatchObject([
    { level: 'warn', warning: 'unknown field "typo"', method: 'PATCH', resource: 'configmaps' },
    { warning: 'unknown field "slip"' },
  ]);

  await create('chatter');
  const events = await running.until(async () => {
    const stored = await admin.client(KubeEvent).list({ namespace });
    expect(stored.map(({ reason }) => reason)).toContain('Marker');
    return stored;
  });
  const about = (start: string) => events.filter(({ reason }) => reason?.startsWith(start));
  expect(about('Same')).toMatchObject([{ count: 5 }]);
  expect(about('Similar')).toHaveLength(10);
  expect(about('Similar').filter(({ count }) => count !== 1)).toMatchObject([
    { count: 3, message: '(combined from similar events): Number 12' },
  ]);
  expect(about('Flood')).toHaveLength(25 - 5 - 12);
});

it('serves exactly the metrics that the manual lists', async () => {
  const { families } = await (await measured()).scrape();
  const page = (name: string) => readFile(join(repository, 'docs', name), 'utf8');
  const names = /\b(?:controller_runtime|workqueue|rest_client|leader_election|keelson|process|nodejs)_\w+/g;
  const listed = new Set((await page('metrics.md')).match(names));
  expect([...listed, 'greetings_total'].toSorted()).toEqual(families.toSorted());
});
