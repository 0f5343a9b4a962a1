import { expect, it } from 'vitest';
import { bind, trim } from '../../bind/index.js';
import { defaultShape } from '../../bind/shape.js';
import { mapping, serviceBinding } from './fixtures/objects.js';
import { mappingProblems, shapeFrom } from './mapping.js';
import { project } from './project.js';

const flow = (spec) => ({ apiVersion: 'example.com/v1', kind: 'Flow', metadata: { name: 'web' }, spec });
const places = { version: '*', annotations: ".spec['pod'].notes", volumes: '.spec.storage.volumes' };
const shapeWith = (...containers) => shapeFrom(mapping('flows.example.com', { ...places, containers }), 'v1');
const steps = [
  { id: 'build', role: 'worker', extra: [1] },
  { id: 'report', role: 'chief' },
];
const mounted = (workload) => workload.spec.steps.map((step) => step.volumeMounts?.length ?? 0);

function db(containers?) {
  const workload = { apiVersion: 'example.com/v1', kind: 'Flow', name: 'web', containers };
  return [{ id: 'db', projection: project(serviceBinding('db', { workload })) }];
}

it('gives what a mapping leaves out the places of a pod template', () => {
  const shape = defaultShape(flow({}));
  expect(shapeFrom(mapping('flows.example.com', { version: 'v1' }), 'v1')).toEqual(shape);
  expect(shapeFrom(mapping('flows.example.com', { version: 'v1', containers: [], volumes: '' }), 'v1')).toEqual(shape);
});

it('reads a mapping that restates a built-in shape as that shape, with its places for sidecars', () => {
  const pod = '.spec.jobTemplate.spec.template';
  const containers = ['containers', 'initContainers'].map((list) => ({
    path: `${pod}.spec.${list}[*]`,
    name: '.name',
  }));
  const entry = {
    version: '*',
    annotations: `${pod}.metadata.annotations`,
    volumes: `${pod}.spec.volumes`,
    containers,
  };
  expect(shapeFrom(mapping('cronjobs.batch', entry), 'v1')).toEqual(
    defaultShape({ apiVersion: 'batch/v1', kind: 'CronJob' }),
  );
});

it('prefers the entry of a version to "*"', () => {
  const exact = { version: 'v2', volumes: '.exact' };
  const both = mapping('flows.example.com', { version: '*', volumes: '.any' }, exact);
  expect(['v1', 'v2'].map((version) => shapeFrom(both, version).volumes)).toEqual([['any'], ['exact']]);
  expect(shapeFrom(mapping('flows.example.com', exact), 'v1')).toBeUndefined();
});

it('creates missing places in each match, and keeps all else', () => {
  const original = flow({ colour: 'red', steps });
  const shape = shapeWith({ path: '.spec.steps[*]', env: '.run.vars', volumeMounts: "['run']['mounts']" });
  const { workload } = bind(original, db(), { shape });
  const run = {
    vars: [{ name: 'SERVICE_BINDING_ROOT', value: '/bindings' }],
    mounts: [{ name: 'servicebinding-db', mountPath: '/bindings/db', readOnly: true }],
  };
  expect(workload.spec).toEqual({
    colour: 'red',
    steps: steps.map((step) => ({ ...step, run })),
    storage: { volumes: db()[0].projection.volumes },
    pod: { notes: { 'bindings.keelson.dev/record': expect.any(String) } },
  });
  expect(bind(workload, []).workload).toEqual(original);
});

it('applies the list of containers only where the mapping names them', () => {
  const under = (name) => bind(flow({ steps }), db(['report']), { shape: shapeWith({ path: '.spec.steps[*]', name }) });
  expect(mounted(under('.id').workload)).toEqual([0, 1]);
  expect(mounted(under(undefined).workload)).toEqual([1, 1]);
});

it('binds a container once, though two paths find it', () => {
  const shape = shapeWith({ path: '.spec.steps[0]' }, { path: '..steps[*]' });
  expect(mounted(bind(flow({ steps }), db(), { shape }).workload)).toEqual([1, 1]);
});

const workers = shapeWith({ path: ".spec.steps[?(@.role=='worker')]", name: '.id' });

it('removes a projection by the mapping that made it', () => {
  const original = flow({ steps });
  const { workload } = bind(original, db(), { shape: workers });
  expect(mounted(workload)).toEqual([1, 0]);
  const later = { ...shapeWith({ path: '.spec.steps[1]' }), volumes: ['spec', 'disks'] };
  expect(bind(workload, [], { shape: later }).workload).toEqual(original);
  expect(bind(workload, db(), { shape: later }).workload).toEqual(bind(original, db(), { shape: later }).workload);
  expect(bind(trim(workload), []).workload.spec).toEqual(original.spec);
});

it('unbinds a named container that an edit takes out of the filter', () => {
  const swap = (workload) => {
    const [first, second] = workload.spec.steps;
    const swapped = [
      { ...first, role: 'chief' },
      { ...second, role: 'worker' },
    ];
    return { ...workload, spec: { ...workload.spec, steps: swapped } };
  };
  const edited = swap(bind(flow({ steps }), db(), { shape: workers }).workload);
  expect(mounted(bind(edited, db(), { shape: workers }).workload)).toEqual([0, 1]);
  expect(bind(edited, []).workload).toEqual(swap(flow({ steps })));
});

it('says where a mapping found no container', () => {
  expect(bind(flow({}), db(), { shape: workers }).skipped.message).toContain(".spec.steps[?(@.role=='worker')]");
});

const pathsOf = (...versions) => mappingProblems(mapping('flows.example.com', ...versions)).map(({ path }) => path);

it('allows only fields in a fixed path', () => {
  const everywhere = (text) => [
    ...pathsOf({ version: '*', annotations: text }),
    ...pathsOf({ version: '*', volumes: text }),
    ...['name', 'env', 'volumeMounts'].flatMap((key) =>
      pathsOf({ version: '*', containers: [{ path: '.a[*]', [key]: text }] }),
    ),
  ];
  for (const text of ['.name', "['name']", ".spec['template'].spec['disks']"]) expect(everywhere(text)).toEqual([]);
  for (const text of [
    'name',
    '$',
    '.a[0]',
    '.a[*]',
    '.a.*',
    '..a',
    "['a','b']",
    '.a[?(@.b)]',
    '.a[1:]',
    '1.5',
    'true',
    '"a"',
  ]) {
    expect([text, everywhere(text).length]).toEqual([text, 5]);
  }
});

it('refuses a mapping without a proper name, version or path', () => {
  expect(mappingProblems(mapping('flows'))).toMatchObject([{ path: 'metadata.name' }]);
  expect(mappingProblems(mapping('pods'))).toEqual([]);
  const containers = [{ path: '' }, { path: '.a[', env: '.volumeMounts.env' }];
  expect(pathsOf({}, { version: 'v1', annotations: '.spec' }, { version: 'v1', containers })).toEqual([
    'spec.versions[0].version',
    'spec.versions[1].volumes',
    'spec.versions[2].version',
    'spec.versions[2].containers[0].path',
    'spec.versions[2].containers[1].path',
    'spec.versions[2].containers[1].volumeMounts',
  ]);
});
