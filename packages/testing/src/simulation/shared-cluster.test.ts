import { ConfigMap, Deployment, Job, Pod, Secret, StatefulSet } from '@keelson/kube/kinds';
import { describe, expect, it } from 'vitest';
import {
  children,
  client,
  cluster,
  lister,
  PermanentError,
  random,
  reconcilerFor,
  token,
} from '../../../../src/index.js';
import { deploymentSpec } from '../memory/fixtures/widget.js';
import { base, controllerOf, failureOf, metadata, ours, outside } from './fixtures/mirror.js';
import { Thing } from './fixtures/thing.js';
import { simulate } from './simulate.js';

const edited = async (user) => {
  await user.client(ConfigMap).create({ metadata: ours, data: { text: 'first' } });
  await user.settle();
  await user.client(ConfigMap).patch(metadata, { data: { text: 'second' } });
};
const reconciling = (inject, reconcile, options = {}) => ({
  controllers: controllerOf({ watch: base.watch, inject, reconcile }),
  scenario: edited,
  seeds: 60,
  ...options,
});
const withSecrets = { secrets: children(Secret), cached: lister(Secret), random };
const password = (given) => ({ metadata, stringData: { password: given.random().toString(36).slice(2) } });

describe('a finalizer', () => {
  const cleaningUp = (finalize, options = {}) => ({
    controllers: controllerOf({
      watch: base.watch,
      finalizer: 'example.com/clean',
      inject: { secrets: client(Secret, { verbs: ['delete'] }) },
      reconcile() {},
      finalize,
    }),
    async scenario(user) {
      await user.client(ConfigMap).create({ metadata: ours });
      await user.settle();
      await user.client(ConfigMap).delete(metadata);
    },
    faults: ['server-error'],
    seeds: 40,
    ...options,
  });
  const careful = async (_, given) => void (await given.secrets.delete(metadata));
  const careless = (map, given) => careful(map, given).catch(() => {});

  it('is found removed by a run whose write failed, unless that write is best effort', async () => {
    expect(await failureOf(cleaningUp(careless))).toMatchObject({
      check: 'no-early-release',
      message: expect.stringContaining('failed to write Secret default/a'),
    });
    await simulate(cleaningUp(careless, { bestEffortWrites: ({ kind }) => kind === 'Secret' }));
    await simulate(cleaningUp(careful));
  });
});

describe('a generated password', () => {
  const hidden = { normalize: (object) => void (object.kind === 'Secret' && delete object.data) };

  it('is kept by createOnce through every fault', async () => {
    const once = async (_, given) => void (await given.secrets.createOnce(password(given)));
    expect(await simulate(reconciling(withSecrets, once, { seeds: 30 }))).toMatchObject({ runs: 30 });
  });

  it('is found replaced by a standby whose cache is behind, though normalize hides it', async () => {
    // A new leader catches up with the caches that its controller injects. It knows nothing of this one.
    const own = token('own', {
      inject: { cluster },
      create: (given) => given.cluster.informer(Secret),
      start: (cache) => cache.start(),
    });
    const trusting = async (_, given) => void (given.own.get(metadata) ?? (await given.secrets.apply(password(given))));
    const scenario = async (user) => void (await user.client(ConfigMap).create({ metadata: ours }));
    const inject = { ...withSecrets, own, secrets: client(Secret, { verbs: ['apply'] }) };
    const error = await failureOf(reconciling(inject, trusting, { ...hidden, scenario, faults: ['failover'] }));
    expect(error).toMatchObject({ check: 'keeps-data', faults: ['failover'] });
    expect(error.message).toContain('data.password of Secret default/a was drawn at random, and is replaced');
  });

  it('is found replaced in the undisturbed run, unless that is a rotation', async () => {
    const rotating = reconciling(withSecrets, async ({ data }, given) => {
      if (given.cached.get(metadata)?.metadata.annotations.for === data.text) return;
      await given.secrets.apply({ ...password(given), metadata: { ...metadata, annotations: { for: data.text } } });
    });
    expect(await failureOf(rotating)).toMatchObject({ check: 'keeps-data', seed: 0 });
    await simulate({ ...rotating, seeds: [0], rotates: ({ kind }) => kind === 'Secret' });
  });
});

describe('a child that someone harms', () => {
  const copy = ({ data }) => ({ metadata: { ...metadata, labels: { copy: 'yes' } }, stringData: data });

  it.each(['child-edit', 'child-deletion', 'child-labels'])(
    'is repaired after a %s, and missed by a controller that writes once',
    async (fault) => {
      const repairing = reconciling(withSecrets, async (map, given) => void (await given.secrets.apply(copy(map))));
      expect((await simulate({ ...repairing, faults: [fault], seeds: 6 })).faults[fault]).toBeGreaterThan(0);

      const once = reconciling({ ...withSecrets, ...base.inject }, async (map, given) => {
        if (map.metadata.annotations?.done === map.data.text) return;
        await given.secrets.apply(copy(map));
        await given.maps.patch(metadata, { metadata: { annotations: { done: map.data.text } } });
      });
      expect(await failureOf({ ...once, outside, faults: [fault] })).toMatchObject({
        check: 'repairs-child',
        faults: [fault],
      });
    },
  );
});

it('lets a request of a dead process land after those of its successor', async () => {
  const writers = [];
  const inject = { secrets: client(Secret, { verbs: ['apply'] }) };
  const copying = reconciling(
    inject,
    async ({ data }, given) => void (await given.secrets.apply({ metadata, stringData: data })),
  );
  const scenario = async (user) => {
    await user.client(ConfigMap).create({ metadata: ours, data: { text: 'first' } });
    await user.sleep(1000);
    await user.client(ConfigMap).patch(metadata, { data: { text: 'second' } });
  };
  const note = (_, change) => void (change?.after?.kind === 'Secret' && writers.push(change.user));
  const error = await failureOf({ ...copying, scenario, faults: ['late-request'], invariants: { always: { note } } });
  expect(error).toMatchObject({ check: 'same-end', faults: ['late-request'] });
  expect(error.timeline.at(-2)).toContain(writers.at(-1));
  expect(error.message).toContain(`${writers.at(-1)} dies with its`);
});

describe('a run that settles', () => {
  const failing = reconciling({}, () => Promise.reject(new PermanentError('No room.')), { seeds: 2 });

  it('is reported with a key that still fails, unless the error is expected', async () => {
    const error = await failureOf(failing);
    expect(error).toMatchObject({
      check: 'no-failing-key',
      seed: 0,
      message: expect.stringContaining('still fails: No room.'),
    });
    for (const expected of ['No room', /^No/, (thrown) => thrown instanceof PermanentError])
      await simulate({ ...failing, expectedErrors: [expected] });
    expect((await failureOf({ ...failing, expectedErrors: ['Other'] })).check).toBe('no-failing-key');
  });

  it('is reported with a refused write that the reconciler swallows', async () => {
    const inject = { secrets: client(Secret, { verbs: ['apply'] }) };
    const swallowing = reconciling(inject, ({ data }, given) =>
      given.secrets.apply({ metadata, type: data.text }).then(
        () => {},
        () => {},
      ),
    );
    expect(await failureOf(swallowing)).toMatchObject({
      check: 'no-failing-key',
      message: expect.stringMatching(/server refuses.*immutable/),
    });
  });
});

it('reports a request that the derived roles do not allow', async () => {
  const error = await failureOf(
    reconciling({ cluster }, async (_, given) => void (await given.cluster.client(Secret).get(metadata))),
  );
  expect(error).toMatchObject({ check: 'permitted', message: expect.stringContaining('do not let it get "secrets"') });
});

it('reports a Ready generation for which no run has marked a condition', async () => {
  const vouching = reconcilerFor(Thing)({
    conditions: ['Deployed'],
    inject: { things: client(Thing, { verbs: ['status'] }) },
    async reconcile({ metadata: { generation }, status }, given, { conditions }) {
      if (generation === 1) return conditions.markTrue('Deployed');
      const marked = status.conditions.map((one) => ({ ...one, status: 'True', observedGeneration: generation }));
      await given.things.patchStatus(metadata, { status: { observedGeneration: generation, conditions: marked } });
    },
  });
  const scenario = async (user) => {
    await user.client(Thing).create({ metadata, spec: { size: 1 } });
    await user.settle();
    await user.client(Thing).patch(metadata, { spec: { size: 2 } });
  };
  const error = await failureOf({ controllers: vouching, kinds: [Thing], scenario });
  expect(error).toMatchObject({
    check: 'ready-is-marked',
    message: expect.stringContaining('generation 2, though no run of that generation has marked Deployed'),
  });
});

describe('workloads', () => {
  const { template } = deploymentSpec();
  const job = { template: { spec: { ...template.spec, restartPolicy: 'Never' } }, backoffLimit: 1 };
  const playing = (scenario, options) => simulate(reconciling({}, () => {}, { scenario, seeds: 12, ...options }));

  it.each([Deployment, StatefulSet])('of a $kind get ready Pods, whatever befalls those', async (kind) => {
    const faults = ['pod-crash', 'pod-unready', 'pod-eviction'];
    const result = await playing(
      async (user) => {
        await user.client(kind).create({ metadata, spec: { ...deploymentSpec(), replicas: 2 } });
        await user.settle();
        expect(user.get(kind, metadata).status).toMatchObject({
          readyReplicas: 2,
          updatedReplicas: 2,
          observedGeneration: 1,
        });
        expect(user.list(Pod).map(({ status }) => status.phase)).toEqual(['Running', 'Running']);
      },
      { faults },
    );
    expect(faults.filter((fault) => result.faults[fault] > 0)).toEqual(faults);
  });

  it.each([
    ['healthy', 'Complete'],
    ['failing', 'Failed'],
  ])('let a Job whose Pods are %s end as %s', (behavior, type) =>
    playing(
      async (user) => {
        await user.client(Job).create({ metadata, spec: job });
        await user.settle();
        expect(user.get(Job, metadata).status.conditions).toContainEqual(
          expect.objectContaining({ type, status: 'True' }),
        );
      },
      { workloads: { pod: () => behavior }, faults: [] },
    ),
  );

  it('get no Pods where they are turned off', () =>
    playing(
      async (user) => {
        await user.client(Deployment).create({ metadata, spec: deploymentSpec() });
        await user.settle();
        expect(user.list(Pod)).toEqual([]);
      },
      { workloads: false },
    ));
});
