// What stateful operators use, in table tests. Each row runs under the roles that its tokens derive.
import { children, client, defineKind, healthOf, migrateStorage, podClient, reconcilerFor, schedules } from 'keelson';
import { ConfigMap, CustomResourceDefinition, Deployment, Pod, PodDisruptionBudget, Secret } from 'keelson/kinds';
import { created, deleted, objectOf, runRow, updated } from 'keelson/testing';
import { describe, expect, it } from 'vitest';
import { Store } from './fixtures/kinds.js';

const metadata = { namespace: 'default', name: 'a' };
const store = (more = {}, rest = {}) => objectOf(Store, { metadata: { ...metadata, ...more }, spec: {}, ...rest });
const controller = (inject, reconcile, more = {}) =>
  reconcilerFor(Store)({ status: false, inject, reconcile, ...more });
const withStatus = (status) => updated(Store, { metadata, status });
const ready = (status, more = {}) => ({ type: 'Ready', status, ...more });

describe('createOnce', () => {
  let draws = 0;
  const generate = (options?) =>
    controller({ secrets: children(Secret) }, async (_, { secrets }) => {
      await secrets.createOnce({ metadata, stringData: { password: String(++draws) } }, options);
      await secrets.set([]);
    });
  const helms = objectOf(Secret, {
    metadata: { ...metadata, labels: { release: 'a' } },
    stringData: { password: 'old' },
  });
  const labels = { 'keelson.dev/program': 'simulated' };

  it('creates, and then neither changes nor prunes', () =>
    runRow(generate(), { objects: [store()], want: { changes: [created(Secret, { metadata })] } }));

  it('restores lost labels, and nothing else', () =>
    runRow(generate(), {
      objects: [store()],
      afterSettling: (cluster) => cluster.client(Secret).patch(metadata, { metadata: { labels: null } }),
      want: { changes: [updated(Secret, { metadata: { ...metadata, labels } })] },
    }));

  it.each([undefined, { adopt: () => false }])("leaves another's object alone", (options) =>
    runRow(generate(options), {
      objects: [store(), helms],
      want: { error: 'has no owner', events: [{ reason: 'InternalError' }] },
    }),
  );

  it('adopts on request, with the data', () =>
    runRow(generate({ adopt: (found) => found.metadata.labels.release === 'a' }), {
      objects: [store(), helms],
      want: { changes: [updated(Secret, { metadata: { ...metadata, labels, ownerReferences: [{ kind: 'Store' }] } })] },
    }));

  it('does not take from another owner of the same program', () => {
    const ownerReferences = [{ apiVersion: Store.apiVersion, kind: 'Store', name: 'b', uid: 'b', controller: true }];
    return runRow(generate({ adopt: () => true }), {
      objects: [store(), objectOf(Secret, { metadata: { ...metadata, labels, ownerReferences } })],
      want: { error: 'belongs to Store b', events: [{ reason: 'InternalError' }] },
    });
  });
});

describe('a child under a condition', () => {
  const Monitor = defineKind({
    group: 'monitoring.example.com',
    version: 'v1',
    kind: 'Monitor',
    plural: 'monitors',
    namespaced: true,
  });
  const monitored = controller({ monitors: children(Monitor, { optional: true }) }, async ({ spec }, { monitors }) => {
    if (!spec.off && (spec.force || monitors.isServed())) await monitors.apply({ metadata });
    else await monitors.delete(metadata);
  });

  it.each([
    { title: 'is left out while its kind is not served', want: {} },
    { title: 'is made if it is', kinds: [Monitor], want: { changes: [created(Monitor, { metadata })] } },
    {
      title: 'is deleted',
      kinds: [Monitor],
      afterSettling: (cluster) => cluster.client(Store).patch(metadata, { spec: { off: true } }),
      want: { changes: [deleted(Monitor, metadata)] },
    },
    {
      title: "spares another's",
      kinds: [Monitor],
      objects: [store({}, { spec: { off: true } }), objectOf(Monitor, { metadata })],
      want: {},
    },
    {
      title: 'cannot be applied without its CRD',
      objects: [store({}, { spec: { force: true } })],
      want: { error: 'does not serve Monitor', permanent: true, events: [{ reason: 'InternalError' }] },
    },
  ])('$title', (row) => runRow(monitored, { objects: [store()], ...row }));
});

it('marks a condition with the health of a child', () => {
  const spec = { selector: { matchLabels: { a: 'b' } }, template: { metadata: { labels: { a: 'b' } } } };
  const deploys = reconcilerFor(Store)({
    conditions: ['Deployed'],
    inject: { deployments: children(Deployment) },
    reconcile: async (_, { deployments }, { conditions }) =>
      conditions.mark('Deployed', healthOf(await deployments.apply({ metadata, spec }))),
  });
  const mark = { status: 'Unknown', reason: 'LessReplicas', message: 'Deployment a has 0 of 1 Pods created.' };
  const changes = [
    created(Deployment, { metadata }),
    withStatus({ conditions: [{ type: 'Deployed', ...mark }, ready('Unknown')] }),
  ];
  return runRow(deploys, { objects: [store()], want: { changes } });
});

describe('saveStatus', () => {
  const takingStep = (step) =>
    reconcilerFor(Store)({
      conditions: [],
      async reconcile({ status }, _, { saveStatus }) {
        if (status.step) return;
        status.step = 'begun';
        await saveStatus();
        step();
      },
    });
  const failures = [{ verb: 'patch', kind: Store, subresource: 'status', times: 1 }];

  it('saves before the step, and again when the run ends', async () => {
    let steps = 0;
    await runRow(
      takingStep(() => steps++),
      { objects: [store()], want: { changes: [withStatus({ step: 'begun', conditions: [ready('True')] })] } },
    );
    expect(steps).toBe(1);
  });

  it('does not record a step that it kept from being taken', () =>
    runRow(
      takingStep(() => {}),
      {
        objects: [store()],
        failures,
        want: {
          error: '500',
          changes: [withStatus({ conditions: [ready('Unknown')] })],
          events: [{ reason: 'InternalError' }],
        },
      },
    ));

  it('stops the run at a conflict', () =>
    runRow(
      takingStep(() => {}),
      { objects: [store()], failures: [{ ...failures[0], status: 409 }], want: { error: '409' } },
    ));
});

describe('pausing', () => {
  const pausable = reconcilerFor(Store)({
    pausable: true,
    watch: { transform: ({ spec, metadata: { name } }) => ({ spec, metadata: { name } }) },
    inject: { maps: children(ConfigMap) },
    reconcile: async (_, { maps }) => void (await maps.apply({ metadata })),
    finalize() {},
  });
  const paused = (value = 'true') => ({ annotations: { 'keelson.dev/paused': value } });
  const isPaused = { type: 'Paused', status: 'True' };
  const finalizers = ['stores.stateful.example.com'];

  it.each([
    {
      title: 'runs nothing, and vouches for no new generation',
      objects: [store(paused('yes'))],
      want: { changes: [withStatus({ conditions: [isPaused, ready('Unknown', { reason: 'Paused' })] })] },
    },
    {
      title: 'keeps what is known of this generation',
      objects: [store(paused(), { status: { observedGeneration: 1, conditions: [ready('False')] } })],
      want: { changes: [withStatus({ conditions: [isPaused, ready('False')] })] },
    },
    {
      title: 'ends with the annotation',
      objects: [store({ ...paused('false'), finalizers }, { status: { conditions: [isPaused] } })],
      want: { changes: [created(ConfigMap, { metadata }), withStatus({ conditions: [ready('True')] })] },
    },
    {
      title: 'does not hold up a deletion',
      objects: [store({ ...paused(), finalizers, deletionTimestamp: '2025-01-01T00:00:00Z' })],
      want: { changes: [deleted(Store, metadata)] },
    },
  ])('$title', (row) => runRow(pausable, row));
});

// A row begins at midnight on 1 January 2025.
describe('a schedule', () => {
  const HOUR = 3_600_000;
  const scheduled = controller(
    { schedules },
    ({ spec, status }, given) =>
      void (status.step = given.schedules.due({ ...spec, last: status.step }) ?? status.step),
    { status: true },
  );
  it.each([
    { title: 'waits for its first time', spec: { cron: '0 3 * * *' }, waits: 3 },
    { title: 'has a time zone', spec: { cron: '0 12 * * *', timeZone: 'Asia/Tokyo' }, waits: 3 },
    {
      title: 'runs once for years of missed times',
      spec: { cron: '0 * * * *' },
      step: '2001-01-01T00:00:00Z',
      due: '2025-01-01T00:00:00Z',
      waits: 1,
    },
    {
      title: 'runs a time that is late',
      spec: { cron: '0 22 * * *', startingDeadlineMs: 2 * HOUR },
      step: '2024-12-01T22:00:00Z',
      due: '2024-12-31T22:00:00Z',
      waits: 22,
    },
    {
      title: 'skips one that is too late',
      spec: { cron: '0 22 * * *', startingDeadlineMs: HOUR },
      step: '2024-12-01T22:00:00Z',
      waits: 22,
    },
    {
      title: 'keeps the phase of an interval',
      spec: { cron: '@every 5h' },
      step: '2024-12-31T12:00:00Z',
      due: '2024-12-31T22:00:00Z',
      waits: 3,
    },
  ])('$title', ({ spec, step, due, waits }) =>
    runRow(scheduled, {
      objects: [store({}, { spec, status: { step, observedGeneration: 1 } })],
      want: { changes: due ? [withStatus({ step: due })] : [], requeueAfterMs: waits * HOUR },
    }),
  );

  it.each([
    [{ cron: 'soon' }, 'Cannot use the schedule "soon"'],
    [{ cron: '@every 1s' }, 'at least 60s'],
    [{ cron: '2030-01-01T00:00:00' }, 'colon'],
    [{ cron: '@daily', timeZone: 'Mars' }, '"Mars" is not a time zone'],
  ])('refuses %j', (spec, error) =>
    runRow(scheduled, {
      objects: [store({}, { spec, status: { observedGeneration: 1 } })],
      want: { error, permanent: true, events: [{ reason: 'InternalError' }] },
    }),
  );
});

describe('clients', () => {
  const labels = { app: 'a' };
  const status = { phase: 'Running', conditions: [ready('True')] };
  const pod = objectOf(Pod, { metadata: { ...metadata, labels }, spec: { containers: [{ name: 'main' }] }, status });
  const budget = objectOf(PodDisruptionBudget, { metadata, spec: { selector: { matchLabels: labels } } });
  const using = (token, work) => controller({ token }, async (_, given) => void (await work(given.token)));

  it('evict, unless a budget forbids it', async () => {
    const results = [];
    const evicts = using(
      podClient({ verbs: ['evict'] }),
      async (pods) => results.at(-1) === 'evicted' || results.push(await pods.evict(metadata)),
    );
    await runRow(evicts, { objects: [store(), pod, budget], want: {} });
    await runRow(evicts, { objects: [store(), pod], want: { changes: [deleted(Pod, metadata)] } });
    expect(results).toEqual(['blocked', 'blocked', 'evicted']);
  });

  it('read logs, and run commands', () => {
    const reads = using(podClient({ verbs: ['logs', 'exec'] }), async (pods) => {
      const lines = [];
      for await (const line of pods.followLogs(metadata)) lines.push(line);
      expect([lines, await pods.logs(metadata, { tailLines: 1 })]).toEqual([['one', 'two'], 'two\n']);
      expect(await pods.exec(metadata, ['a b', '&'], { stdin: 'in' })).toEqual({
        stdout: 'a b|&',
        stderr: 'in',
        exitCode: 2,
      });
    });
    const containers = {
      logs: () => 'one\ntwo\n',
      exec: ({ command, stdin }) => ({ stdout: command.join('|'), stderr: stdin, exitCode: 2 }),
    };
    return runRow(reads, { objects: [store(), pod], containers, want: {} });
  });

  it('scale', () => {
    const scales = using(
      client(Deployment, { verbs: ['scale'] }),
      async (deployments) => (await deployments.getScale(metadata)).replicas === 0 || deployments.setScale(metadata, 0),
    );
    const objects = [store(), objectOf(Deployment, { metadata, spec: { replicas: 2 } })];
    return runRow(scales, { objects, want: { changes: [updated(Deployment, { metadata, spec: { replicas: 0 } })] } });
  });

  it('modify again after a conflict', () =>
    runRow(
      using(client(ConfigMap, { verbs: ['modify'] }), (maps) =>
        maps.modify(metadata, (map) => (map.data = { a: '1' })),
      ),
      {
        objects: [store(), objectOf(ConfigMap, { metadata })],
        failures: [{ verb: 'update', kind: ConfigMap, status: 409, times: 2 }],
        want: { changes: [updated(ConfigMap, { metadata, data: { a: '1' } })] },
      },
    ));
});

describe('a storage migration', () => {
  const crd = { ...Store.crd, status: { storedVersions: ['v1alpha1', 'v1'] } };
  const objects = [crd, store(), store({ name: 'b' })];
  const rewritten = (name) => updated(Store, { metadata: { name } });

  it('rewrites each object, and then trims the stored versions', () =>
    runRow(migrateStorage(Store), {
      objects,
      want: {
        changes: [
          rewritten('a'),
          rewritten('b'),
          updated(CustomResourceDefinition, { metadata: crd.metadata, status: { storedVersions: ['v1'] } }),
        ],
      },
    }));

  it('trims nothing while one object cannot be rewritten', () =>
    runRow(migrateStorage(Store), {
      objects,
      failures: [{ verb: 'patch', kind: Store, name: 'a', status: 403 }],
      want: { error: 'Cannot rewrite 1 of 2 objects. The first is default/a', changes: [rewritten('b')] },
    }));

  it('refuses to run on some namespaces only', () =>
    expect(runRow(migrateStorage(Store), { objects, namespace: 'default', want: {} })).rejects.toThrow(
      'Remove --namespace',
    ));
});
