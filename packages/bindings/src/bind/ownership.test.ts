import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { bindingSets, deployment, edit, frozen, names, podOf, workloads } from './fixtures/workloads.js';
import { bind, readRecord } from './index.js';

const ours = { name: 'K_SINK', value: 'ours' };
const mine = { name: 'K_SINK', value: 'mine' };
const volume = { name: 'db', secret: { secretName: 'login' } };
const db = { id: 'db', projection: { env: [ours], volumes: [volume], mounts: [{ name: 'db', mountPath: '/db' }] } };
const bound = bind(deployment(), [db]).workload;
const withEnv = (...env) => deployment({ containers: [{ name: 'app', image: 'app:1', env }] });
const applied = (workload, manifest) =>
  edit(workload, (_, { metadata }) => {
    metadata.annotations['kubectl.kubernetes.io/last-applied-configuration'] = JSON.stringify(manifest);
  });

describe("the user's own entry", () => {
  it.each([[[mine]], [[mine, ours]], [[ours, mine]]])('stays when the variables become %j', (env) => {
    const edited = edit(bound, (pod) => (pod.containers[0].env = env));
    const { workload, outcomes } = bind(edited, [db], { previous: bound });
    expect(outcomes.get('db')).toEqual({ state: 'clash', message: expect.stringContaining('variable K_SINK') });
    expect(workload).toEqual(withEnv(mine));
    expect(bind(edited, []).workload).toEqual(withEnv(mine));
  });

  it('is told from pruning on a custom resource', () => {
    const custom = frozen({ ...deployment(), apiVersion: 'example.dev/v1', kind: 'App' });
    const previous = bind(custom, [db]).workload;
    const state = (variable, options) =>
      bind(
        edit(previous, (pod) => (pod.containers[0].env = [variable])),
        [db],
        options,
      ).outcomes.get('db').state;
    expect(state({ name: 'K_SINK' })).toBe('bound');
    expect(state(mine)).toBe('clash');
    expect(state({ name: 'K_SINK', valueFrom: { secretKeyRef: {} } }, { previous })).toBe('clash');
  });

  it('outlives the binding if the manifest declares it with our value', () => {
    expect(bind(applied(bound, withEnv(ours)), []).workload.spec).toEqual(withEnv(ours).spec);
  });

  it.each([
    ['is an export', bound],
    ['declares a value that has since been removed', withEnv(mine)],
  ])('is not seen in a manifest that %s', (_, manifest) => {
    expect(bind(applied(bound, manifest), [db]).changed).toBe(false);
  });

  it.each([
    ['helm', 'clash'],
    ['kubectl-edit', 'bound'],
  ])('is a volume that %s has patched: %s', (manager, state) => {
    const fieldsV1 = {
      'f:spec': { 'f:template': { 'f:spec': { 'f:volumes': { 'k:{"name":"db"}': { 'f:secret': {} } } } } },
    };
    const edited = edit(bound, (pod, { metadata }) => {
      pod.volumes[0].secret.secretName = 'mine';
      metadata.managedFields = [{ manager, operation: 'Update', fieldsV1 }];
    });
    const { workload, outcomes } = bind(edited, [db]);
    expect(outcomes.get('db').state).toBe(state);
    expect(podOf(workload).volumes[0].secret.secretName).toBe(state === 'clash' ? 'mine' : 'login');
  });
});

describe("the user's mount of our volume", () => {
  const own = { name: 'db', mountPath: '/mine' };
  const mounting = edit(bound, (pod) => pod.containers[0].volumeMounts.push(own));

  it('gets an empty volume, for as long as it is there and no binding has the name', () => {
    const { workload, outcomes } = bind(mounting, []);
    expect(podOf(workload)).toEqual({
      containers: [{ name: 'app', image: 'app:1', volumeMounts: [own] }],
      volumes: [{ name: 'db', emptyDir: {} }],
    });
    expect([[...outcomes.keys()], readRecord(workload).bindings]).toEqual([['db'], []]);
    expect(bind(workload, [], { keep: () => true }).changed).toBe(false);
    expect(podOf(bind(workload, [db]).workload).volumes).toEqual([volume]);
    expect(
      bind(
        edit(workload, (pod) => delete pod.containers[0].volumeMounts),
        [],
      ).workload,
    ).toEqual(deployment());
  });

  it('never loses its volume, whatever bindings follow', () => {
    const property = fc.property(workloads, bindingSets, bindingSets, (original, bindings, others) => {
      const first = bind(original, bindings).workload;
      const volumes = names(podOf(first).volumes);
      const previous = edit(first, ({ containers: [app] }) => {
        app.volumeMounts = [
          ...(app.volumeMounts ?? []),
          ...volumes.map((name) => ({ name, mountPath: `/my/${name}` })),
        ];
      });
      const { workload } = bind(previous, others);
      expect(names(podOf(workload).volumes)).toEqual(expect.arrayContaining(volumes));
      expect(bind(workload, others).changed).toBe(false);
    });
    fc.assert(property, { seed: 7, numRuns: 100 });
  });
});
