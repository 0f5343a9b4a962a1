// The dashboard and the alert rules, against what a running program serves.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { parse, stringify } from 'yaml';
import { Sandbox } from '../../packages/testing/src/process/sandbox.js';
import { findPrometheus } from '../../scripts/tools.js';
import { freePort, repository, startController, useControlPlane } from '../support/index.js';

let plane;
useControlPlane((started) => ({ plane } = started));

const read = (name) => readFileSync(join(repository, 'config/monitoring', name), 'utf8');
const dashboard = JSON.parse(read('dashboard.json'));
const targets = dashboard.panels.flatMap((panel) => panel.targets ?? []);
const alerts = parse(read('alerts.yaml')).groups[0].rules;
/** Prometheus adds these to every series. */
const SCRAPE_LABELS = ['job', 'instance', 'namespace'];

async function bindOne() {
  const running = await startController('keelson-bindings', { kubeconfig: plane.kubeconfig });
  await plane.kubectl(['apply', '-f', join(repository, 'examples/cloudsql')]);
  await plane.kubectl(['wait', '--for=condition=Ready', 'googlecloudsqlbinding/orders-db']);
  onTestFinished(() => running.stop('SIGTERM'));
  return running;
}

it('names only metrics and labels that a program has', async () => {
  const { url } = await bindOne();
  const served = await (await fetch(`${url}/metrics`)).text();
  const labelsOf = new Map(
    [...served.matchAll(/^(\w+)(\{.*\})? /gm)].map(([, name, labels = '']) => [name, labels.match(/\w+(?==")/g) ?? []]),
  );
  const queries = [...alerts, ...targets, { expr: /\((\w+),/.exec(dashboard.templating.list[1].query)[1] }];

  const unknown = queries.flatMap(({ expr, legendFormat = '' }) => {
    const bare = expr.replaceAll(/"[^"]*"|\[[^\]]*\]/g, '');
    const labels = [...bare.matchAll(/by \(([^)]*)\)|\{([^}]*)\}/g)].flatMap(([, by, matchers]) =>
      (by ?? matchers).match(/\w+/g),
    );
    const metrics = bare.replaceAll(/\w+ by \([^)]*\)|\{[^}]*\}/g, '').match(/\b[a-z]\w+\b(?!\()/g);
    const known = [...SCRAPE_LABELS, ...metrics.flatMap((name) => labelsOf.get(name) ?? [])];
    const used = [...labels, ...(legendFormat.match(/(?<=\{\{)\w+/g) ?? [])];
    return [
      ...metrics.filter((name) => !labelsOf.has(name)),
      ...used.filter((label) => !known.includes(label)).map((label) => `${label} in ${expr}`),
    ];
  });

  expect([unknown, alerts.length, targets.length]).toEqual([[], 12, 20]);
});

it('fills every panel from a real Prometheus, whose alerts are quiet until the program goes', async () => {
  const running = await bindOne();
  const address = `127.0.0.1:${await freePort()}`;
  const config = {
    global: { scrape_interval: '250ms', evaluation_interval: '250ms' },
    rule_files: [join(repository, 'config/monitoring/alerts.yaml')],
    scrape_configs: [{ job_name: 'keelson-bindings', static_configs: [{ targets: [new URL(running.url).host] }] }],
  };
  const sandbox = await Sandbox.open();
  onTestFinished(() => sandbox.close());
  writeFileSync(join(sandbox.folder, 'prometheus.yml'), stringify(config));
  sandbox.spawn(findPrometheus(), [`--web.listen-address=${address}`], { cwd: sandbox.folder }).stderr.resume();
  const ask = async (path) => (await (await fetch(`http://${address}/api/v1/${path}`)).json()).data;
  const emptyPanels = async () => {
    // Some panels show only what is happening.
    await plane.kubectl(['annotate', '--overwrite', 'googlecloudsqlbinding/orders-db', `seen=${Date.now()}`]);
    const answers = targets.map(async ({ expr }) => {
      const query = expr.replaceAll('$job', 'keelson-bindings').replaceAll('$__rate_interval', '1m');
      return (await ask(`query?${new URLSearchParams({ query }).toString()}`)).result.length > 0 ? [] : expr;
    });
    return (await Promise.all(answers)).flat();
  };
  const unquiet = async () => {
    const { rules } = (await ask('rules')).groups[0];
    return rules.filter(({ health, state }) => health !== 'ok' || state !== 'inactive').map(({ name }) => name);
  };

  await expect.poll(emptyPanels).toEqual([]);
  await expect.poll(unquiet).toEqual([]);
  await running.stop('SIGTERM');
  await expect.poll(unquiet).toEqual(['KeelsonProgramDown']);
});
