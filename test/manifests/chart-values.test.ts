// What the charts render, in real Helm 4.
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { matchesSelector } from '@keelson/kube';
import { readManifests } from '@keelson/manifest';
import { describe, expect, it } from 'vitest';
import { manifestsCommand } from '../../packages/cli/src/manifests/command.js';
import { helm, render } from '../support/helm.js';
import { bundled, repository, scratchFolder } from '../support/index.js';

const BINDINGS = 'charts/keelson-bindings';

const ofKind = (objects, kind) => objects.filter((object) => object.kind === kind);
const podOf = (objects) => ofKind(objects, 'Deployment')[0].spec.template.spec;
const podWith = async (values, ...flags) => podOf(await render(BINDINGS, values, ...flags));
const variable = ({ containers }, name) => containers[0].env.find((one) => one.name === name).value;

async function shopChart(...flags) {
  const out = await scratchFolder();
  const args = [await bundled('test/manifests/fixtures/shop-main.ts'), '--format=helm', `--out=${out}`, '--', ...flags];
  await manifestsCommand()
    .configureOutput({ writeOut() {} })
    .parseAsync(args, { from: 'user' });
  return out;
}

it.each(['bindings', 'gardener', 'kafka', 'secrets', 'seed-authorizer'])(
  "gives by default the objects of config/%s, with Helm's marks",
  async (name) => {
    const chart = `charts/keelson-${name}`;
    const files = [join(repository, `config/${name}/program.yaml`)];
    const marks = /^app\.kubernetes\.io\/(instance|managed-by)$/;
    const unmarked = (fields = {}) => Object.fromEntries(Object.entries(fields).filter(([key]) => !marks.test(key)));
    const byName = (objects) =>
      Object.fromEntries(
        objects.map(({ metadata: { labels, annotations, ...metadata }, ...rest }) => [
          `${rest.kind} ${metadata.namespace} ${metadata.name}`,
          { ...rest, metadata, labels: unmarked(labels), annotations: unmarked(annotations) },
        ]),
      );

    expect(byName(await render(chart, {}, '--no-hooks'))).toEqual(
      byName((await readManifests(files)).map(({ object }) => object)),
    );
    expect(await helm(['lint', '--strict', chart])).toContain('0 chart(s) failed');
  },
);

it.each(['123', 'on', 'team-a'])('follows the namespace %s everywhere, as text', async (namespace) => {
  const objects = [
    ...(await render(BINDINGS, {}, `--namespace=${namespace}`)),
    ...(await render(await shopChart(), {}, `--namespace=${namespace}`)),
  ];
  const text = JSON.stringify(objects);
  expect(text).not.toMatch(/keelson-system|helm-release-namespace/);
  expect(new Set(text.match(/"namespace":[^{][^,}]*/g))).toEqual(
    new Set([`"namespace":"${namespace}"`, '"namespace":"vault"']),
  );
});

it('makes one Role of two that fall into the same namespace', async () => {
  const [apart, together] = await Promise.all(
    [[], ['--namespace=knative-eventing']].map(async (flags) =>
      ofKind(await render('charts/keelson-kafka', {}, ...flags), 'Role'),
    ),
  );
  expect([apart.length, together.length]).toEqual([2, 1]);
  expect(new Set(together[0].rules)).toEqual(new Set(apart.flatMap(({ rules }) => rules)));
});

it('sets the image, the scheduling, and the labels and annotations', async () => {
  const scheduling = {
    imagePullSecrets: [{ name: 'registry' }],
    tolerations: [{ key: 'system', operator: 'Exists' }],
    affinity: { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, preference: {} }] } },
    priorityClassName: 'high',
  };
  const objects = await render(BINDINGS, {
    ...scheduling,
    image: { repository: 'registry.example:5000/keelson', tag: 20_261_231, digest: 'sha256:ab', pullPolicy: 'Always' },
    replicas: 0,
    nodeSelector: { pool: 'system' },
    topologySpreadConstraints: [],
    commonLabels: { team: 'platform' },
    commonAnnotations: { owner: 'platform' },
    podLabels: { mesh: 'off' },
    podAnnotations: { 'prometheus.io/scrape': 'false' },
    serviceAccountAnnotations: { identity: 'a' },
  });

  const [{ spec }] = ofKind(objects, 'Deployment');
  expect(spec).toMatchObject({
    replicas: 0,
    template: {
      metadata: { labels: { team: 'platform', mesh: 'off' }, annotations: { 'prometheus.io/scrape': 'false' } },
      spec: {
        ...scheduling,
        nodeSelector: { 'kubernetes.io/os': 'linux', pool: 'system' },
        containers: [{ image: 'registry.example:5000/keelson:20261231@sha256:ab', imagePullPolicy: 'Always' }],
      },
    },
  });
  expect([spec.selector, spec.template.spec.topologySpreadConstraints]).toEqual([
    { matchLabels: { 'app.kubernetes.io/name': 'keelson-bindings' } },
    undefined,
  ]);
  const unlabelled = objects.filter(
    ({ metadata }) => metadata.labels?.team !== 'platform' || metadata.annotations.owner !== 'platform',
  );
  expect(unlabelled).toEqual(ofKind(objects, 'CustomResourceDefinition'));
  expect(ofKind(objects, 'ServiceAccount')[0].metadata.annotations.identity).toBe('a');
});

it.each([
  ['2Gi', '--max-old-space-size=1536 '],
  ['1.5Gi', '--max-old-space-size=1152 '],
  ['1G', '--max-old-space-size=715 '],
  [268_435_456, '--max-old-space-size=192 '],
  [null, ''],
])('lets the heap follow a memory limit of %s', async (memory, heap) => {
  const pod = await podWith({ resources: { limits: { memory } }, env: { NODE_OPTIONS: '--enable-source-maps' } });
  expect(variable(pod, 'NODE_OPTIONS')).toBe(`${heap}--max-semi-space-size=4 --enable-source-maps`);
});

it('leaves the user to OpenShift, and the rest of the security context as it is', async () => {
  const assigned = { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } };
  const openShift = '--api-versions=security.openshift.io/v1';
  expect((await podWith({}, openShift)).securityContext).toEqual(assigned);
  expect((await podWith({ openShift: true })).securityContext).toEqual(assigned);
  const own = await podWith({ openShift: false, podSecurityContext: { runAsUser: 1_000_680_000 } }, openShift);
  expect(own.securityContext).toEqual({ ...assigned, runAsUser: 1_000_680_000, runAsGroup: 65_532 });
});

it("keeps users' and authors' text as text", async () => {
  const text = '{{ fail "ran" }} $(HOME) "a": \'b\'\n---\nkind: Oops # helm-release-namespace <no value>\n';
  const inPod = text.replace('$', '$$$$');
  const objects = await render(await shopChart(`--note=${text}`), {
    flags: [`--workers=${text}`, '--shutdown-timeout=45.5s'],
    env: { TEXT: text, NUMBER: 10_000_000, YES: true, FROM: { valueFrom: { secretKeyRef: { name: 'a', key: 'b' } } } },
    podAnnotations: { text },
    settings: { 'config-logging': { text, number: 3 } },
  });

  const pod = podOf(objects);
  expect(pod.containers[0].args).toEqual([
    `--note=${inPod.replace('helm-release-namespace', 'keelson-system')}`,
    `--workers=${inPod}`,
    '--shutdown-timeout=45.5s',
  ]);
  expect(['TEXT', 'NUMBER', 'YES'].map((name) => variable(pod, name))).toEqual([inPod, '10000000', 'true']);
  expect(pod.containers[0].env).toContainEqual({ name: 'FROM', valueFrom: { secretKeyRef: { name: 'a', key: 'b' } } });
  expect(pod.terminationGracePeriodSeconds).toBe(56);
  expect(ofKind(objects, 'Deployment').map(({ spec }) => spec.template.metadata.annotations.text)).toEqual([
    text,
    text,
  ]);
  expect(ofKind(objects, 'ConfigMap').map(({ data }) => data)).toEqual([{ text, number: '3' }]);
  expect(ofKind(objects, 'Oops')).toEqual([]);
});

it('adds a grant, and leaves out the roles of users, on request', async () => {
  const namesWith = async (values) => (await render(BINDINGS, values)).map(({ metadata }) => metadata.name);
  const [usual, changed] = await Promise.all(
    [{}, { grants: { 'oidc-tokens': true }, userRoles: false }].map(namesWith),
  );
  expect(new Set(changed.filter((name) => !usual.includes(name)))).toEqual(
    new Set(['keelson-system:keelson-bindings:optional:oidc-tokens']),
  );
  expect(usual.filter((name) => !changed.includes(name)).toSorted()).toEqual([
    'keelson-system:keelson-bindings:edit',
    'keelson-system:keelson-bindings:view',
  ]);
});

describe('the Job that installs the CRDs', () => {
  const jobsWith = async (values) => ofKind(await render(BINDINGS, values), 'Job');

  it('leaves out some or all on request', async () => {
    const [job] = await jobsWith({ crds: { skip: ['sinkbindings.sources.knative.dev'] } });
    const [flag] = job.spec.template.spec.containers[0].args;
    expect(flag.split(',')).toHaveLength(7);
    expect(flag).not.toContain('sinkbindings');
    expect(await jobsWith({ crds: { enabled: false } })).toEqual([]);
  });

  it('runs where the program may, and waits for nothing that the release makes', async () => {
    const nodeAffinity = { preferredDuringSchedulingIgnoredDuringExecution: [] };
    const shared = { tolerations: [{ operator: 'Exists' }], imagePullSecrets: [{ name: 'pull' }] };
    const [job] = await jobsWith({
      ...shared,
      image: { repository: 'shop', tag: '2' },
      affinity: { nodeAffinity, podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [] } },
      env: { HTTPS_PROXY: 'proxy', FROM: { valueFrom: { secretKeyRef: { name: 'a', key: 'b' } } } },
      volumes: [{ name: 'a', secret: { secretName: 'a' } }],
      certManager: { enabled: true },
    });

    const { metadata, spec } = job.spec.template;
    expect(metadata).toEqual({ labels: { 'app.kubernetes.io/name': 'keelson-bindings-crds' } });
    expect(spec).toMatchObject({
      ...shared,
      containers: [{ image: 'shop:2' }],
      securityContext: { runAsNonRoot: true },
    });
    expect([spec.affinity, spec.volumes]).toEqual([{ nodeAffinity }, undefined]);
    expect(spec.containers[0].env.map(({ name }) => name)).toEqual(['SYSTEM_NAMESPACE', 'NODE_OPTIONS', 'HTTPS_PROXY']);
  });
});

describe('the optional objects', () => {
  it('scrape, alert on and guard the Pods of every Deployment', async () => {
    const on = { enabled: true };
    const objects = await render(await shopChart(), {
      serviceMonitor: { ...on, labels: { release: 'prometheus' } },
      alerts: on,
      networkPolicy: on,
    });

    const [{ metadata, spec }] = ofKind(objects, 'ServiceMonitor');
    const scraped = ofKind(objects, 'Service').filter((service) =>
      matchesSelector(spec.selector, service.metadata.labels),
    );
    expect(
      scraped.map((service) => [service.metadata.labels[spec.jobLabel], service.spec.ports[0].name]).toSorted(),
    ).toEqual([
      ['shop', spec.endpoints[0].port],
      ['shop-convert', spec.endpoints[0].port],
    ]);
    expect(metadata.labels.release).toBe('prometheus');
    const { rules } = ofKind(objects, 'PrometheusRule')[0].spec.groups[0];
    expect(rules.filter(({ expr }) => !expr.includes('{namespace="keelson-system",job=~"shop|shop-convert"'))).toEqual(
      [],
    );
    const ingress = [
      { ports: [{ port: 8080, protocol: 'TCP' }], from: [expect.anything()] },
      { ports: [{ port: 8443, protocol: 'TCP' }] },
    ];
    expect(ofKind(objects, 'NetworkPolicy').map((policy) => policy.spec)).toEqual(
      ['shop', 'shop-convert'].map((name) => ({
        podSelector: { matchLabels: { 'app.kubernetes.io/name': name } },
        policyTypes: ['Ingress'],
        ingress,
      })),
    );
  });

  it("mount cert-manager's certificate once, from a CA of the chart's or from a given issuer", async () => {
    const own = await render(BINDINGS, { certManager: { enabled: true } });
    const given = await render('charts/keelson-seed-authorizer', {
      certManager: { enabled: true, issuerRef: { kind: 'ClusterIssuer', name: 'ca' } },
    });

    expect(ofKind(own, 'Certificate').map(({ spec }) => [spec.secretName, spec.issuerRef.name])).toEqual([
      ['keelson-bindings-ca', 'keelson-bindings-self-signed'],
      ['keelson-bindings-tls', 'keelson-bindings-ca'],
    ]);
    expect([ofKind(own, 'Issuer').length, ofKind(given, 'Issuer').length]).toEqual([2, 0]);
    expect(ofKind(given, 'Certificate')).toMatchObject([
      { spec: { issuerRef: { kind: 'ClusterIssuer' }, dnsNames: ['keelson-seed-authorizer.keelson-system.svc'] } },
    ]);
    for (const { containers, volumes } of [podOf(own), podOf(given)]) {
      expect(containers[0].args.filter((arg) => arg.startsWith('--webhook-cert-dir'))).toHaveLength(1);
      expect(volumes.filter(({ secret }) => secret?.secretName.endsWith('-tls'))).toHaveLength(1);
    }
  });
});

it.each([
  [{ replica: 3 }, "'replica' not allowed"],
  [{ replicas: 'two' }, '/replicas'],
  [{ resources: { limits: { memory: '512m' } } }, '/resources/limits/memory'],
  [{ resources: { limits: { memory: 512 } } }, 'in which Node cannot run'],
  [{ flags: ['--workers 3'] }, '/flags/0'],
  [{ flags: ['--port=9090'] }, 'flags has --port'],
  [{ env: { SYSTEM_NAMESPACE: 'other' } }, 'env has SYSTEM_NAMESPACE'],
  [{ podLabels: { 'app.kubernetes.io/name': 'other' } }, 'by which the Pods are selected'],
  [{ settings: { 'config-binding': { a: 'b' } } }, "'config-binding' not allowed"],
  [{ grants: { everything: true } }, "'everything' not allowed"],
  [{ crds: { skip: ['sinkbindings'] } }, 'crds.skip has sinkbindings. Choose among'],
  [{ alerts: { enabled: true } }, 'Set serviceMonitor.enabled too'],
])('refuses the values %j', async (values, message) => {
  await expect(render(BINDINGS, values)).rejects.toThrow(message);
});

it('refuses a flag from which the roles were derived', async () => {
  await expect(render('charts/keelson-secrets', { flags: ['--secret=shop/other'] })).rejects.toThrow(
    'generate a chart with it',
  );
});

it('has a schema and a comment for every value', async () => {
  const { properties } = JSON.parse(await readFile(join(repository, BINDINGS, 'values.schema.json'), 'utf8'));
  const values = await readFile(join(repository, BINDINGS, 'values.yaml'), 'utf8');
  const explained = [...values.matchAll(/^# .*\n(\w+):/gm)].map(([, name]) => name);
  expect([...explained, 'global', 'enabled']).toEqual(Object.keys(properties));
  expect(values.match(/^\w+/gm)).toEqual(explained);
});

it("replaces its own files in a chart, and no one else's", async () => {
  const chart = await shopChart();
  const again = async (...flags) => {
    const args = [await bundled('test/manifests/fixtures/shop-main.ts'), '--format=helm', `--out=${chart}`, ...flags];
    await manifestsCommand()
      .configureOutput({ writeOut() {} })
      .parseAsync(args, { from: 'user' });
  };
  await writeFile(join(chart, 'templates/extra.yaml'), '# mine\n');
  await again('--check');
  await expect(again('--check', '--', '--disable-controllers=carts')).rejects.toThrow(
    /outdated: .*files\/program\.yaml/,
  );

  await writeFile(join(chart, 'templates/settings.yaml'), '# mine\n');
  await expect(again()).rejects.toThrow('templates/settings.yaml was not written by keelson manifests');
});
