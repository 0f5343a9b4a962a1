import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { project } from '../kinds/cloudsql/project.js';
import { secretFiles } from '../kinds/credentials/secret-files.js';
import { cloudSqlFootprint, sinkFootprint } from '../kinds/footprints.js';
import { cloudSqlOriginal, secretOriginal, sinkOriginal } from './fixtures/originals.js';
import { containersOf, deployment, edit, podOf, workloads } from './fixtures/workloads.js';
import { bind, trim } from './index.js';

const spec = { secret: { name: 'login' }, instance: 'a:b:c' };
const secretKind = (id) => ({
  id,
  projection: secretFiles(id).project({ spec }),
  footprint: secretFiles(id).footprint,
  original: secretOriginal(id),
});
const cloudSql = {
  id: 'cloudsql',
  projection: project({ spec }),
  footprint: cloudSqlFootprint,
  original: cloudSqlOriginal,
};
const env = [
  { name: 'K_SINK', value: 'http://new.example' },
  { name: 'K_CE_OVERRIDES', value: '' },
];
const sink = (secure) => ({
  id: 'sink',
  projection: { env },
  footprint: sinkFootprint,
  original: sinkOriginal(secure),
});
const sql = secretKind('sql');
const adopt = { adopt: true };

const boundByOriginals = (workload, kinds) => edit(workload, (pod) => kinds.forEach(({ original }) => original(pod)));
const kindSets = fc.boolean().chain((secure) =>
  fc.shuffledSubarray([...['sql', 'github', 'slack', 'twitter'].map(secretKind), cloudSql, sink(secure)], {
    minLength: 1,
  }),
);

/** The originals keep no memory of empty lists, and the server's defaults stay. */
const essence = (workload) =>
  JSON.parse(JSON.stringify(podOf(workload)), (key, value) =>
    key === 'defaultMode' || (key !== 'unknown' && (value === null || value.length === 0)) ? undefined : value,
  );
const unordered = (value) =>
  JSON.parse(JSON.stringify(value), (_, each) =>
    Array.isArray(each)
      ? each.toSorted((a, b) => String(a?.mountPath ?? a?.name).localeCompare(b?.mountPath ?? b?.name))
      : each,
  );

const law = (title, check) =>
  it(title, () =>
    fc.assert(
      fc.property(workloads, kindSets, (original, kinds) =>
        check({ original, kinds, old: boundByOriginals(original, kinds) }),
      ),
      { seed: 7, numRuns: 60 },
    ),
  );

describe('adoption', () => {
  law('gives the pods of a fresh binding, is stable, and can be undone', ({ original, kinds, old }) => {
    const { workload, outcomes } = bind(old, kinds, adopt);
    expect([...outcomes.values()]).toEqual(kinds.map(() => ({ state: 'bound' })));
    expect(unordered(essence(workload))).toEqual(unordered(essence(bind(original, kinds).workload)));
    expect(bind(old, kinds.toReversed(), adopt).workload).toEqual(workload);
    expect(bind(trim(old), kinds, adopt).outcomes).toEqual(outcomes);
    for (const options of [adopt, {}]) expect(bind(workload, kinds, options).changed).toBe(false);
    expect(essence(bind(workload, []).workload)).toEqual(essence(original));
  });

  law('can go one kind at a time', ({ original, kinds, old }) => {
    const workload = kinds.reduce((each, _, at) => bind(each, kinds.slice(0, at + 1), adopt).workload, old);
    expect(essence(bind(workload, []).workload)).toEqual(essence(original));
  });

  law('is a clash that names the flag unless asked for', ({ kinds, old }) => {
    const { changed, outcomes } = bind(old, kinds);
    expect(changed).toBe(false);
    expect([...outcomes.values()]).toEqual(
      kinds.map(() => ({ state: 'clash', message: expect.stringContaining('--adopt') })),
    );
  });

  it.each([
    ['a K_SINK that stands alone', sink(false), (pod) => pod.containers[0].env.pop()],
    ['a K_SINK from a ConfigMap', sink(false), (pod) => (pod.containers[0].env[0] = { name: 'K_SINK', valueFrom: {} })],
    ['a volume of another source', sql, (pod) => (pod.volumes[0] = { name: 'sql-binding', emptyDir: {} })],
    ['a volume that is mounted elsewhere', sql, (pod) => (pod.containers[0].volumeMounts[0].mountPath = '/db')],
    ['a proxy without the mounts', cloudSql, (pod) => delete pod.containers[1].volumeMounts],
    ['anything beside another clash', cloudSql, (pod) => pod.volumes.push({ name: 'cloudsql-key-binding' })],
    [
      'what the manifest declares',
      sql,
      (_, copy) =>
        (copy.metadata.annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(copy) }),
    ],
  ])('does not take %s', (_, kind, change) => {
    const { changed, outcomes } = bind(edit(boundByOriginals(deployment(), [kind]), change), [kind], adopt);
    expect([changed, outcomes.get(kind.id).message]).toEqual([false, expect.stringContaining("the workload's own")]);
  });

  it('goes to the older of two bindings, and takes nothing that a record lists', () => {
    const [young, old] = [
      { ...sql, id: 'a', created: '2026' },
      { ...sql, id: 'z', created: '2025' },
    ];
    const { workload, outcomes } = bind(boundByOriginals(deployment(), [sql]), [young, old], adopt);
    expect(outcomes.get('a').message).toContain('belongs to z');
    expect(bind(workload, [young], { ...adopt, keep: () => true }).changed).toBe(false);
  });

  it('leaves a template that was rolled back whole, or adopts it again', () => {
    const old = boundByOriginals(deployment(), [cloudSql]);
    const previous = bind(old, [cloudSql], adopt).workload;
    expect(bind(old, [cloudSql], { previous }).workload).toEqual(old);
    const again = bind(old, [cloudSql], { previous, ...adopt }).workload;
    expect(containersOf(again)).toEqual(containersOf(previous));
    expect(again.spec).toEqual(previous.spec);
  });
});
