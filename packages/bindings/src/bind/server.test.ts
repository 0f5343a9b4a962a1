import { fileURLToPath } from 'node:url';
import { eventually, startControlPlane } from '@keelson/testing';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { project } from '../kinds/cloudsql/project.js';
import { deployment, edit, podOf } from './fixtures/workloads.js';
import { bind } from './index.js';

let plane;
beforeAll(async () => {
  plane = await startControlPlane({ controllers: ['deployment'] });
}, 120_000);
afterAll(() => plane?.stop());

const resources = { requests: { cpu: '0.1', memory: 134217728 }, limits: { memory: '1024Mi' } };
const bindings = [
  { id: 'db', projection: project({ spec: { instance: 'a:b:c', secret: { name: 'login' }, proxy: { resources } } }) },
  {
    id: 'sink',
    projection: {
      env: [
        { name: 'EMPTY', value: '' },
        { name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
      ],
      volumes: [{ name: 'token', projected: { sources: [{ serviceAccountToken: { path: 'token' } }] } }],
      mounts: [{ name: 'token', mountPath: '/token', readOnly: false }],
    },
  },
];

const manifest = (image = 'app:1') =>
  deployment({
    containers: [
      {
        name: 'app',
        image,
        env: [{ name: 'OWN', value: '$(POD)' }],
        volumeMounts: [{ name: 'own', mountPath: '/own' }],
      },
    ],
    volumes: [{ name: 'own', emptyDir: {} }],
    serviceAccountName: 'default',
  });

async function inNamespace(namespace) {
  await plane.kubectl(['create', 'namespace', namespace]);
  const kubectl = async (args, object) =>
    JSON.parse(
      await plane.kubectl(['-n', namespace, ...args, ...(object ? ['-f', '-'] : []), '-o', 'json'], {
        input: JSON.stringify(object),
      }),
    );
  const settled = () =>
    eventually(async () => {
      const object = await kubectl(['get', 'deployment', 'web']);
      expect(object.status.observedGeneration).toBe(object.metadata.generation);
      return object;
    });
  // A plain PUT, since `kubectl replace` would copy our entries into the last applied configuration.
  const store = async (object) => {
    const input = JSON.stringify(edit(object, (_, copy) => delete copy.metadata.resourceVersion));
    const path = `/apis/apps/v1/namespaces/${namespace}/deployments/web`;
    return JSON.parse(await plane.kubectl(['replace', '--raw', path, '-f', '-'], { input }));
  };
  return { kubectl, settled, store };
}

it.each([
  ['Deployment', manifest()],
  [
    'CronJob',
    {
      apiVersion: 'batch/v1',
      kind: 'CronJob',
      metadata: { name: 'web' },
      spec: {
        schedule: '@daily',
        jobTemplate: { spec: { template: { spec: { ...podOf(manifest()), restartPolicy: 'Never' } } } },
      },
    },
  ],
  ['Pod', { apiVersion: 'v1', kind: 'Pod', metadata: { generateName: 'web-' }, spec: podOf(manifest()) }],
])('reads back a bound %s as a fixed point, and unbinds it to the original', async (kind, original) => {
  const { kubectl } = await inNamespace(kind.toLowerCase());
  const plain = await kubectl(['create', '--dry-run=server'], original);
  const stored = await kubectl(['create'], bind(original, bindings).workload);

  const again = bind(stored, bindings);
  expect([...again.outcomes.values()]).toEqual([{ state: 'bound' }, { state: 'bound' }]);
  expect(again.workload).toEqual(stored);

  const unbound = bind(stored, []).workload;
  expect(
    (kind === 'Pod'
      ? unbound
      : await kubectl(
          ['replace', '--dry-run=server'],
          edit(unbound, (_, copy) => delete copy.metadata.resourceVersion),
        )
    ).spec,
  ).toEqual(plain.spec);
});

it('ends bound with no rollout after apply, server-side apply and replace', async () => {
  const { kubectl, settled, store } = await inNamespace('updates');
  await store(bind(await kubectl(['apply'], manifest()), bindings).workload);
  const previous = await settled();

  for (const [args, object] of [
    [['apply'], manifest()],
    [['apply', '--server-side'], manifest()],
    [['replace'], manifest()],
    [['replace'], edit(previous, (_, copy) => delete copy.metadata.resourceVersion)],
  ]) {
    // A dry run yields what admission would be shown.
    const incoming = await kubectl([...args, '--dry-run=server'], object);
    for (const options of [{ previous }, {}]) {
      const stored = await store(bind(incoming, bindings, options).workload);
      expect(stored.spec.template, args.join(' ')).toEqual(previous.spec.template);
    }
  }
});

it('follows rollout undo, and leaves ReplicaSets alone', async () => {
  const { kubectl, settled, store } = await inNamespace('undo');
  const undo = async (revision) => {
    await plane.kubectl(['-n', 'undo', 'rollout', 'undo', 'deployment/web', `--to-revision=${revision}`]);
    return settled();
  };
  await kubectl(['create'], manifest());
  await store(bind(await settled(), bindings).workload);
  const first = await settled();
  await store(bind(manifest('app:2'), bindings.slice(1)).workload);
  await settled();

  expect(bind(await undo(2), bindings).changed).toBe(false);
  const { items } = await kubectl(['get', 'replicasets']);
  expect(items.map((replicaSet) => bind(replicaSet, []).skipped?.reason)).toEqual(Array(3).fill('Inherited'));

  expect((await store(bind(await undo(1), bindings).workload)).spec.template).toEqual(first.spec.template);
});

it.each([['client'], ['server']])("yields to the user's own entries after a %s-side apply", async (side) => {
  const { kubectl, store } = await inNamespace(`own-${side}`);
  const apply = side === 'server' ? ['apply', '--server-side', '--force-conflicts'] : ['apply'];
  const previous = await store(bind(await kubectl(apply, manifest()), bindings).workload);

  for (const [id, change] of [
    ['sink', (pod) => pod.containers[0].env.push(bindings[1].projection.env[1])],
    ['db', (pod) => pod.volumes.push({ name: 'cloudsql-key-binding', secret: { secretName: 'mine' } })],
    [
      'db',
      (pod) =>
        (pod.initContainers = [
          { name: 'cloudsql-proxy', image: 'mine:1', volumeMounts: [{ name: 'own', mountPath: '/own' }] },
        ]),
    ],
  ]) {
    const own = edit(manifest(), change);
    const incoming = await kubectl([...apply, '--dry-run=server', '--show-managed-fields'], own);
    const { workload, outcomes } = bind(incoming, bindings, { previous });
    expect(outcomes.get(id)).toEqual({ state: 'clash', message: expect.stringContaining("the workload's own") });
    const asCreated = (object) =>
      kubectl(['create', '--dry-run=server'], { ...manifest(), metadata: { name: 'other' }, spec: object.spec });
    const [left, wanted] = await Promise.all([bind(workload, []).workload, own].map(asCreated));
    expect(left.spec.template).toEqual(wanted.spec.template);
  }
});

it('survives an apply that drops all annotations of the template', async () => {
  const { kubectl, store } = await inNamespace('wipe');
  const annotated = edit(manifest(), (_, copy) => (copy.spec.template.metadata.annotations = { own: 'yes' }));
  const stored = await store(bind(await kubectl(['apply'], annotated), bindings).workload);

  const applied = await kubectl(['apply'], manifest());
  expect(applied.spec.template.metadata.annotations).toBeUndefined();
  const { workload, outcomes } = bind(applied, bindings);
  expect([...outcomes.values()]).toEqual([{ state: 'bound' }, { state: 'bound' }]);
  expect(podOf(workload)).toEqual(podOf(stored));
});

it('settles on a custom resource that prunes the record and fields of our entries', async () => {
  const { kubectl } = await inNamespace('pruned');
  const object = (properties) => ({ type: 'object', properties });
  const list = (properties) => ({ type: 'array', items: object({ name: { type: 'string' }, ...properties }) });
  const text = { type: 'string' };
  const containers = list({ image: text, env: list({ value: text }), volumeMounts: list({ mountPath: text }) });
  const template = object({ metadata: { type: 'object' }, spec: object({ containers, volumes: list() }) });
  await kubectl(['create'], {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'apps.example.dev' },
    spec: {
      group: 'example.dev',
      scope: 'Namespaced',
      names: { kind: 'App', plural: 'apps' },
      versions: [
        {
          name: 'v1',
          served: true,
          storage: true,
          schema: { openAPIV3Schema: object({ spec: object({ template }) }) },
        },
      ],
    },
  });
  const spec = { template: { spec: { containers: [{ name: 'app', image: 'app:1' }] } } };
  const { workload } = bind({ apiVersion: 'example.dev/v1', kind: 'App', metadata: { name: 'web' }, spec }, bindings);
  const stored = await eventually(() => kubectl(['create', '--validate=false'], workload));
  expect(stored.spec.template.metadata).toEqual({});
  expect(podOf(stored).containers[1]).not.toHaveProperty('args');

  for (const options of [{}, { previous: stored }]) {
    const { changed, outcomes } = bind(stored, bindings, options);
    expect([changed, ...outcomes.values()]).toEqual([false, { state: 'bound' }, { state: 'bound' }]);
  }
  expect(bind(stored, []).workload.spec).toEqual(spec);
});

it('accepts the CRD and the example, whose proxy meets the restricted Pod Security Standard', async () => {
  const { kubectl } = await inNamespace('example');
  const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
  await plane.kubectl(['apply', '-f', path('../../crds')]);
  await eventually(() => plane.kubectl(['-n', 'example', 'apply', '-f', path('../../../../examples/cloudsql')]));
  const binding = await eventually(() => kubectl(['get', 'gsqlb', 'orders-db']));

  await plane.kubectl(['label', 'namespace', 'example', 'pod-security.kubernetes.io/enforce=restricted']);
  const securityContext = {
    runAsNonRoot: true,
    allowPrivilegeEscalation: false,
    capabilities: { drop: ['ALL'] },
    seccompProfile: { type: 'RuntimeDefault' },
  };
  const pod = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'web' },
    spec: { containers: [{ name: 'app', image: 'app:1', securityContext }] },
  };
  const { workload } = bind(pod, [{ id: 'db', projection: project(binding) }]);
  await expect(
    kubectl(
      ['create'],
      edit(workload, (spec) => delete spec.initContainers[0].securityContext),
    ),
  ).rejects.toThrow('violates PodSecurity');
  expect(podOf(await kubectl(['create'], workload)).initContainers).toMatchObject([
    { name: 'cloudsql-proxy', restartPolicy: 'Always' },
  ]);
});
