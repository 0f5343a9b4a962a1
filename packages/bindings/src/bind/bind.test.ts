import { describe, expect, it } from 'vitest';
import { deployment, edit, frozen, names, podOf } from './fixtures/workloads.js';
import { bind, ledgerAnnotation, readRecord, recordAnnotation, trim } from './index.js';
import { defaultShape } from './shape.js';

const sink = (value, revision) => ({ id: 'sink', revision, projection: { env: [{ name: 'K_SINK', value }] } });
const proxy = { name: 'proxy', image: 'proxy:1', args: ['-v'], securityContext: { allowPrivilegeEscalation: false } };
const db = {
  id: 'db',
  projection: {
    volumes: [{ name: 'db', emptyDir: {} }],
    mounts: [{ name: 'db', mountPath: '/db' }],
    sidecars: [proxy],
  },
};
const custom = (workload) => frozen({ ...workload, apiVersion: 'example.dev/v1', kind: 'App' });
const boundTo = (...bindings) => bind(deployment(), bindings).workload;

describe('a clash', () => {
  it.each([
    [{ volumes: [{ name: 'db' }] }, "The volume db is the workload's own"],
    [{ containers: [{ name: 'proxy' }] }, "The container proxy is the workload's own"],
    [
      { containers: [{ name: 'app', volumeMounts: [{ name: 'v', mountPath: '/db/' }] }] },
      'The mount /db of container app',
    ],
  ])('with %j is reported, and nothing is added', (spec, message) => {
    const { changed, outcomes } = bind(deployment(spec), [db]);
    expect(changed).toBe(false);
    expect(outcomes.get('db')).toEqual({ state: 'clash', message: expect.stringContaining(message) });
  });

  it('between bindings goes to the older, and to a kept one before all', () => {
    const [young, old] = [
      { ...sink('y'), id: 'a', created: '2026' },
      { ...sink('o'), id: 'z', created: '2025' },
    ];
    expect(bind(boundTo(young), [young, old]).outcomes.get('a').message).toContain('belongs to z');
    expect(bind(boundTo(young), [old], { keep: () => true }).outcomes.get('z').message).toContain('belongs to a');
  });

  it('is not seen in a container that was renamed or copied', () => {
    const edited = edit(
      boundTo(db, sink('a')),
      (pod) => (pod.containers = ['x', 'y'].map((name) => ({ ...pod.containers[0], name }))),
    );
    expect(podOf(bind(edited, [db, sink('a')]).workload)).toEqual(podOf(edited));
    expect(podOf(bind(edited, []).workload).containers).toEqual(['x', 'y'].map((name) => ({ name, image: 'app:1' })));
  });

  it('is seen when a replacement brings its own variable of our name', () => {
    const own = deployment({ containers: [{ name: 'app', env: [{ name: 'K_SINK', value: 'mine' }] }] });
    const { changed, outcomes } = bind(own, [sink('a')], { previous: boundTo(sink('a')) });
    expect([changed, outcomes.get('sink').state]).toEqual([false, 'clash']);
  });
});

describe('a sidecar', () => {
  const app = (...containers) => custom(deployment({ containers: containers.map((name) => ({ name })) }));

  it('follows the containers that a replacing manifest adds, as it does when that is bound afresh', () => {
    const previous = bind(app('app'), [db]).workload;
    const { workload } = bind(app('app', 'logs'), [db], { previous });
    expect(names(podOf(workload).containers)).toEqual(['app', 'logs', 'proxy']);
    expect(workload.spec).toEqual(bind(app('app', 'logs'), [db]).workload.spec);
  });

  it('keeps its place before an injected container when the manifest adds none', () => {
    const injected = edit(bind(app('app'), [db]).workload, (pod) => pod.containers.push({ name: 'mesh' }));
    const previous = bind(injected, [db]).workload;
    const { workload } = bind(app('app', 'mesh'), [db], { previous });
    expect(names(podOf(workload).containers)).toEqual(['app', 'proxy', 'mesh']);
  });

  const nativeOptions = { shape: { ...defaultShape(deployment()), keepsRestartPolicy: true } };

  it('is native and first on built-in kinds, even after the user adds an init container', () => {
    const edited = edit(boundTo(db), (pod) => pod.initContainers.unshift({ name: 'migrate' }));
    expect(podOf(bind(edited, [db]).workload).initContainers).toEqual([
      { ...proxy, restartPolicy: 'Always' },
      { name: 'migrate', volumeMounts: db.projection.mounts },
    ]);
  });

  it('is an ordinary, last container on other kinds unless configured', () => {
    const { workload } = bind(custom(deployment()), [db]);
    expect(names(podOf(workload).containers)).toEqual(['app', 'proxy']);
    const native = podOf(bind(workload, [db], nativeOptions).workload);
    expect([names(native.initContainers), names(native.containers)]).toEqual([['proxy'], ['app']]);
  });

  it.each([
    ['a removed field', (pod) => delete pod.initContainers[0].securityContext.allowPrivilegeEscalation],
    ['an added privilege', (pod) => (pod.initContainers[0].securityContext.privileged = true)],
    ['an added argument', (pod) => pod.initContainers[0].args.push('-x')],
    ['another volume source', (pod) => (pod.volumes[0] = { name: 'db', hostPath: { path: '/' } })],
    ['a moved mount', (pod) => (pod.containers[0].volumeMounts[0].mountPath = '/elsewhere')],
    ['its removal', (pod) => delete pod.initContainers],
  ])('is repaired after %s', (_, change) => {
    expect(bind(edit(boundTo(db), change), [db]).workload).toEqual(boundTo(db));
  });

  it('keeps what another webhook added, and loses what the projection drops', () => {
    const edited = edit(boundTo(db), (pod) => (pod.initContainers[0].env = [{ name: 'HTTPS_PROXY', value: 'x' }]));
    expect(bind(edited, [db]).changed).toBe(false);
    const bare = { id: 'db', projection: { sidecars: [{ name: 'proxy', image: 'proxy:1' }] } };
    expect(bind(edited, [bare]).workload).toEqual(boundTo(bare));
  });

  it('may be pruned by a CRD, except for its restart policy', () => {
    const { workload } = bind(custom(deployment()), [db], nativeOptions);
    const without = (field) => edit(workload, (pod) => delete pod.initContainers[0][field]);
    expect(bind(without('securityContext'), [db], nativeOptions).changed).toBe(false);
    expect(bind(without('securityContext'), [db], { ...nativeOptions, previous: workload }).workload).toEqual(workload);
    expect(bind(without('restartPolicy'), [db], nativeOptions).workload).toEqual(workload);
  });
});

it.each(['a', 'z'])("orders the variable of a new binding %s among ours, behind another webhook's", (id) => {
  const injected = edit(boundTo(sink('url')), (pod, { metadata }) => {
    pod.containers[0].env.unshift({ name: 'AGENT_HOST', value: 'agent' });
    metadata.managedFields = [{ manager: 'user', operation: 'Update', fieldsV1: { 'f:spec': { 'f:replicas': {} } } }];
  });
  const added = { id, projection: { env: [{ name: 'ADDED', value: '1' }] } };
  const { workload } = bind(injected, [sink('url'), added], { live: true, previous: injected });
  expect(names(podOf(workload).containers[0].env)).toEqual(
    id === 'a' ? ['ADDED', 'AGENT_HOST', 'K_SINK'] : ['AGENT_HOST', 'K_SINK', 'ADDED'],
  );
});

describe('a mount root', () => {
  const service = (id) => ({
    id,
    projection: { mounts: [{ name: id, mountPath: id }], mountRoot: { variable: 'ROOT', default: '/bindings' } },
  });
  const app = (workload) => podOf(workload).containers[0];

  it('is shared until the last binding goes', () => {
    const both = boundTo(service('a'), service('b'));
    expect(app(both).env).toEqual([{ name: 'ROOT', value: '/bindings' }]);
    expect(app(both).volumeMounts.map(({ mountPath }) => mountPath)).toEqual(['/bindings/a', '/bindings/b']);
    expect(bind(both, [service('b')]).workload).toEqual(boundTo(service('b')));
  });

  it("becomes the user's once the user sets it", () => {
    const edited = edit(boundTo(service('a')), (pod) => (pod.containers[0].env[0].value = '/own/'));
    const { workload } = bind(edited, [service('a')]);
    expect(app(workload).volumeMounts).toEqual([{ name: 'a', mountPath: '/own/a' }]);
    expect(app(bind(workload, []).workload).env).toEqual([{ name: 'ROOT', value: '/own/' }]);
  });

  it('must be literal', () => {
    const workload = deployment({ containers: [{ name: 'app', env: [{ name: 'ROOT', valueFrom: {} }] }] });
    expect(bind(workload, [service('a')]).outcomes.get('a').message).toContain(
      'ROOT of container app is no absolute path',
    );
  });
});

describe('a revision', () => {
  const at = (generation, version, uid = 'u') => ({ uid, generation, resourceVersion: String(version) });
  const newer = boundTo(sink('new', at(2, 10)));

  it.each([at(1, 8), at(2, 9)])('that is older (%j) cannot undo a newer one', (revision) => {
    const stale = [sink('old', revision)];
    expect(bind(newer, stale)).toMatchObject({ changed: false, outcomes: new Map([['sink', { state: 'stale' }]]) });
    expect(bind(deployment(), stale, { previous: newer }).workload).toEqual(newer);
  });

  it('of a binding that was made anew always counts', () => {
    expect(podOf(bind(newer, [sink('again', at(1, 3, 'other'))]).workload).containers[0].env[0].value).toBe('again');
  });

  it('never reaches the template, and a write of status alone changes nothing', () => {
    expect(newer.spec).toEqual(boundTo(sink('new')).spec);
    expect(bind(newer, [sink('new', at(2, 11))]).changed).toBe(false);
    expect(readRecord(bind(newer, [sink('new', at(3, 12))]).workload).bindings).toEqual([
      { id: 'sink', revision: at(3, 12) },
    ]);
  });
});

describe('the record', () => {
  const bound = boundTo(db);
  const withRecord = (text) =>
    edit(bound, (_, copy) => (copy.spec.template.metadata.annotations[recordAnnotation] = text));
  const owned = (apiVersion, kind, owner) =>
    frozen({
      ...deployment({}, { ownerReferences: [{ apiVersion, kind: owner, name: 'web', controller: true }] }),
      apiVersion,
      kind,
    });

  it('keeps its stored form', () => {
    expect(bound.spec.template.metadata.annotations[recordAnnotation]).toMatchInlineSnapshot(
      `"{"version":1,"workload":{"kind":"Deployment.apps","name":"web"},"containers":["app"],"bindings":{"db":[["volume","db","6a1eff41a1"],["sidecar","proxy","b79a6336ae"],["mount","/db","e66ccd188b","app"]]}}"`,
    );
  });

  it.each([
    ['a copy under another name', { ...bound, metadata: { name: 'other' } }, 'Inherited'],
    [
      'a pod of a bound workload',
      { apiVersion: 'v1', kind: 'Pod', spec: podOf(bound), metadata: { ...bound.spec.template.metadata, name: 'web' } },
      'Inherited',
    ],
    ["a Deployment's ReplicaSet", owned('apps/v1', 'ReplicaSet', 'Deployment'), 'Inherited'],
    ["a CronJob's Job", owned('batch/v1', 'Job', 'CronJob'), 'Inherited'],
    ['a record that is no JSON', withRecord('{'), 'RecordDamaged'],
    ['a record that lacks fields', withRecord('{"version":1}'), 'RecordDamaged'],
    ['a later version', withRecord('{"version":2}'), 'RecordTooNew'],
  ])('makes bind leave alone %s', (_, workload, reason) => {
    for (const bindings of [[], [db]])
      expect(bind(workload, bindings)).toMatchObject({ changed: false, skipped: { reason } });
    expect(readRecord(workload)).toMatchObject({ bindings: [], skipped: { reason } });
  });

  it('stays its own when the name is generated', () => {
    const admitted = bind(deployment({}, { name: undefined, generateName: 'web-' }), [db]).workload;
    const stored = edit(admitted, (_, copy) => (copy.metadata.name = 'web-x7k2p'));
    expect(bind(stored, [db])).toMatchObject({ changed: false, outcomes: new Map([['db', { state: 'bound' }]]) });
    const replaced = bind(deployment({}, { name: 'web-x7k2p' }), [db], { previous: stored }).workload;
    expect(replaced.spec).toEqual(stored.spec);
    expect(readRecord(replaced).bindings).toEqual([{ id: 'db' }]);
  });

  it('can be read from metadata alone', () => {
    expect(readRecord({ ...bound, spec: undefined }).bindings).toEqual([{ id: 'db' }]);
    expect(Object.keys(bound.metadata.annotations)).toEqual([ledgerAnnotation]);
  });
});

describe('a shape', () => {
  const runner = frozen({
    apiVersion: 'example.dev/v1',
    kind: 'Runner',
    metadata: { name: 'r' },
    spec: { steps: [{ run: 'a' }] },
  });
  const mapping = (env) => ({
    annotations: ['spec', 'pod', 'annotations'],
    volumes: ['spec', 'pod', 'volumes'],
    containers: [{ path: ['spec', 'steps', '*'], env: [env], volumeMounts: ['mounts'] }],
  });

  it.each([
    [runner, 'no containers at spec.template.spec.containers'],
    [custom(deployment({ volumes: 'all' })), 'spec.template.spec.volumes is not as in a pod'],
  ])('that does not fit is reported', (workload, message) => {
    expect(bind(workload, [db]).skipped).toEqual({
      reason: 'UnsupportedShape',
      message: expect.stringContaining(message),
    });
  });

  it('is remembered, so that removal uses the one that bound', () => {
    const { workload, outcomes } = bind(runner, [sink('a'), db], { shape: mapping('env') });
    expect(outcomes.get('db').state).toBe('unsupported');
    expect(bind(workload, [], { keep: () => true }).changed).toBe(false);
    expect(bind(workload, []).workload).toStrictEqual(runner);
    const moved = bind(workload, [sink('a')], { shape: mapping('vars') }).workload;
    expect(moved.spec.steps).toEqual([{ run: 'a', vars: [{ name: 'K_SINK', value: 'a' }] }]);
  });
});

it('trims what bind does not read', () => {
  const { spec, metadata } = trim(bind(deployment({ nodeName: 'n' }, { managedFields: [{}] }), [db]).workload);
  expect([Object.keys(metadata), Object.keys(spec)]).toEqual([
    ['name', 'annotations'],
    ['template', 'keelson.dev/trimmed'],
  ]);
  expect(spec.template.spec).toEqual({
    ...podOf(boundTo(db)),
    containers: [{ name: 'app', volumeMounts: db.projection.mounts, 'keelson.dev/trimmed': true }],
    'keelson.dev/trimmed': true,
  });
});
