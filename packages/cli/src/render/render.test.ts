import { ManifestFile, parseManifests } from '@keelson/manifest';
import { describe, expect, it } from 'vitest';
import { renderFiles } from './render-files.js';
import { readRecord } from '../../../bindings/src/bind/index.js';
import { diffFiles, joinFiles } from './output.js';

const subject = '{ apiVersion: apps/v1, kind: Deployment, name: web }';
const binding = (
  spec = `subject: ${subject}\n  secret: { name: login }`,
  type = 'bindings.mattmoor.dev/v1alpha1 SQLBinding',
) => `apiVersion: ${type.replace(' ', '\nkind: ')}\nmetadata: { name: db }\nspec:\n  ${spec}\n`;
const sink = (to) => binding(`subject: ${subject}\n  sink: ${to}`, 'sources.knative.dev/v1 SinkBinding');
const service = (from, workload = subject) =>
  binding(`workload: ${workload}\n  service: ${from}`, 'servicebinding.io/v1 ServiceBinding');
const secret = '{ apiVersion: v1, kind: Secret, name: login }';
const web = `# The shop
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web # short
spec:
  template:
    metadata:
      labels: { app: web }
    spec:
      containers:
        - name: app
          image: 'web:1'
          env:
            # ours
            - name: MODE
              value: "on"
      # the end
`;
const other = '# odd\napiVersion:   v1\nkind: ConfigMap\ndata: {a: 0644,   b: "x"}\n\n\n';
const stream = (...documents) => documents.join('---\n');

function run(texts, options = {}) {
  const files = [texts].flat().map((text, index) => new ManifestFile(text, `${index}.yaml`));
  const result = renderFiles(files, { namespace: 'default', selectionMode: 'exclusion', ...options });
  return { text: joinFiles(result.texts), diff: diffFiles(result.texts), warnings: result.warnings };
}
const objects = (text) => parseManifests(text, 'out').map(({ object }) => object);
const isBound = (text) => objects(text).some((object) => object.metadata && readRecord(object).bindings.length > 0);
const labelled = (label) => web.replace('# short', `\n  labels: { bindings.knative.dev/${label}: "true" }`);

describe('render', () => {
  it('binds with a ServiceBinding and a mapping of v1beta1 as with those of v1', () => {
    const mapping = `apiVersion: servicebinding.io/v1
kind: ClusterWorkloadResourceMapping
metadata: { name: deployments.apps }
spec: { versions: [{ version: '*', volumes: .spec.disks }] }
`;
    const input = stream(service(secret), mapping, web);
    const asBeta = (text) => text.replaceAll('servicebinding.io/v1\n', 'servicebinding.io/v1beta1\n');
    const { text } = run(asBeta(input));
    expect(objects(text)[2].spec.disks).toHaveLength(1);
    expect(text).toBe(asBeta(run(input).text));
  });

  it('warns of a binding whose only match opts out', () => {
    expect(run(stream(binding(), labelled('exclude'))).warnings).toEqual([
      expect.stringMatching(/left alone, such as Deployment web at 0.yaml:\d+.*bindings.knative.dev\/exclude/),
    ]);
  });

  it.each([
    ['block', (text) => text],
    [
      'flow',
      (text) => text.replace(/volumes:.*/s, 'volumes: [{ name: a, emptyDir: { sizeLimit: 9007199254740993 } }]\n'),
    ],
  ])('leaves an integer above 2^53 as it is, in %s style', (_title, form) => {
    const volumes = 'volumes:\n        - name: a\n          emptyDir:\n            sizeLimit: 9007199254740993';
    const { text } = run(stream(form(web.replace('# the end', volumes)), binding()));
    expect(isBound(text)).toBe(true);
    expect(text).toContain('sizeLimit: 9007199254740993');
  });

  it.each([
    ['LF', (text) => text],
    ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
    ['byte-order marks', (text) => `\uFEFF${text.replaceAll('\n---', '\n\uFEFF---')}`],
  ])('only adds lines, is stable, and undoes exactly, with %s', (_title, form) => {
    const input = form(`${stream('', other, web, '# empty\n', binding())}...\n`);
    const { text, diff } = run(input);
    expect(diff).toMatch(/^--- 0.yaml\n\+\+\+ 0.yaml\n@@.*\+ +secretName: login/s);
    expect(diff.split('\n').filter((line) => line.startsWith('-'))).toEqual(['--- 0.yaml']);
    expect(/[^\r]\n/.test(text)).toBe(!input.includes('\r'));
    expect(run(text)).toEqual({ text, diff: '', warnings: [] });
    const renamed = (each) => each.replace('name: web }', 'name: gone }');
    expect(run(renamed(text)).text).toBe(renamed(input));
  });

  it('gives the same objects from lists, JSON and several files', () => {
    const parts = [other, web, binding()];
    const wanted = objects(run(stream(...parts)).text);
    const items = objects(stream(...parts));
    const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items }, undefined, 2);
    const lines = items.map((item) => JSON.stringify(item));
    expect(JSON.parse(run(list).text).items).toEqual(wanted);
    const yamlList = `apiVersion: v1\nkind: List\nitems:\n${parts.map((part) => `-\n${part.replace(/^(?=.)/gm, '  ')}`).join('')}`;
    const mixed = [`${lines[0]}\n${lines[1]}`, `\uFEFF${binding().trimEnd()}`];
    for (const input of [yamlList, lines.join('\n'), lines, parts, mixed])
      expect(objects(run(input).text)).toEqual(wanted);
  });

  it('binds a sink uri and a direct Secret', () => {
    const { text } = run([web, sink('{ uri: "http://sink.example" }'), service(secret)]);
    const [{ env, volumeMounts }] = objects(text)[0].spec.template.spec.containers;
    expect(env).toContainEqual({ name: 'K_SINK', value: 'http://sink.example' });
    expect(volumeMounts).toMatchObject([{ mountPath: '/bindings/db' }]);
  });

  it.each([
    ['Box', 'boxes', []],
    [
      'Goose',
      'geese',
      [
        'apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: { name: geese.example.com }\nspec: { group: example.com, names: { kind: Goose } }\n',
      ],
    ],
  ])('follows the mapping of a %s', (kind, plural, crd) => {
    const { text } = run([
      `apiVersion: example.com/v1\nkind: ${kind}\nmetadata: { name: a }\nspec: { steps: [{ image: a }] }\n`,
      `apiVersion: servicebinding.io/v1\nkind: ClusterWorkloadResourceMapping\nmetadata: { name: ${plural}.example.com }\n` +
        `spec: { versions: [{ version: '*', annotations: .spec.notes, volumes: .spec.disks, containers: [{ path: '.spec.steps[*]' }] }] }\n`,
      service(secret, `{ apiVersion: example.com/v1, kind: ${kind}, name: a }`),
      ...crd,
    ]);
    expect(objects(text)[0].spec).toMatchObject({
      disks: [{}],
      steps: [{ volumeMounts: [{ mountPath: '/bindings/db' }] }],
    });
    expect(run(text).diff).toBe('');
  });

  it('gives native sidecars to a custom kind whose mapping asks for them', () => {
    const { text } = run([
      'apiVersion: example.com/v1\nkind: Flow\nmetadata: { name: a }\nspec: { template: { spec: { containers: [{ name: a }] } } }\n',
      'apiVersion: servicebinding.io/v1\nkind: ClusterWorkloadResourceMapping\n' +
        "metadata: { name: flows.example.com, annotations: { bindings.keelson.dev/native-sidecars: 'true' } }\n" +
        "spec: { versions: [{ version: '*' }] }\n",
      'apiVersion: bindings.mattmoor.dev/v1alpha1\nkind: GoogleCloudSQLBinding\nmetadata: { name: db }\n' +
        "spec: { subject: { apiVersion: example.com/v1, kind: Flow, name: a }, secret: { name: db }, instance: 'a:b:c' }\n",
    ]);
    expect(objects(text)[0].spec.template.spec.initContainers).toMatchObject([{ restartPolicy: 'Always' }]);
    expect(run(text).diff).toBe('');
  });

  const closed =
    'apiVersion: v1\nkind: Namespace\nmetadata: { name: default, labels: { bindings.knative.dev/exclude: "true" } }\n';
  const inShop = web.replace('# short', '\n  namespace: shop');
  it.each([
    ['a workload that opts out', [labelled('exclude')], {}, false],
    ['a namespace that opts out', [web, closed], {}, false],
    ['a workload that does not opt in', [web], { selectionMode: 'inclusion' }, false],
    ['a workload that opts in', [labelled('include')], { selectionMode: 'inclusion' }, true],
    ['another namespace', [inShop], {}, false],
    ['the namespace that is given', [inShop], { namespace: 'shop' }, true],
  ])('heeds %s', (_title, input, options, bound) => {
    expect(isBound(run([binding(), ...input], options).text)).toBe(bound);
  });

  it('takes a field of metadata that a template left empty for none', () => {
    const blank = web.replace('# short', '\n  namespace:\n  labels:\n  annotations:\n  ownerReferences:');
    const choosing = (operator) =>
      binding().replace('name: web', `selector: { matchExpressions: [{ key: tier, operator: ${operator} }] }`);
    expect(isBound(run([blank, choosing('DoesNotExist')]).text)).toBe(true);
    expect(isBound(run([blank, choosing('Exists')]).text)).toBe(false);
  });

  it.each([
    ['labels: { bindings.knative.dev/exclude: true }', /exclude"\]: must be of type string. Put it in quotes/],
    ['labels: [app]', /metadata.labels: must be of type/],
    ['ownerReferences: {}', /metadata.ownerReferences: must be of type array/],
    ['ownerReferences: [{ kind: Shop, controller: true }]', /metadata.ownerReferences\[0\].apiVersion: is required/],
  ])('refuses metadata that it would misread: %s', (field, message) => {
    const rendering = () => run([web.replace('# short', `\n  ${field}`), binding()]);
    expect(rendering).toThrow(/^0.yaml:6: Deployment web: /);
    expect(rendering).toThrow(message);
  });

  it('keeps the bindings of kinds that it does not know', () => {
    const text = run([web, binding()]).text.replaceAll('mattmoor.dev', 'example.com');
    expect(readRecord(objects(text)[0]).bindings).toMatchObject([{ id: expect.stringContaining('example.com') }]);
    expect(run(text).text).toBe(text);
  });

  it('warns of a binding that matches nothing', () => {
    expect(run(binding()).warnings).toEqual([
      '0.yaml:5: SQLBinding db: spec.subject: matches no Deployment of namespace default in the input',
    ]);
  });

  it.each([
    [
      sink('\n    ref: { apiVersion: v1, kind: Service, name: a }'),
      /^1.yaml:7: SinkBinding db: spec.sink.ref: needs a cluster/,
    ],
    [service('{ apiVersion: a.example/v1, kind: Db, name: a }'), /^1.yaml:6: .* spec.service: needs a cluster/],
    [binding().replace('secret:', 'secrets:'), /spec.secret: is required\n1.yaml:6: .* spec.secrets: is not a field/],
    [binding().replace('login', '123'), /^1.yaml:6: .* spec.secret.name: must be of type string. Put it in quotes/],
    [binding().replace(', name: web', ''), /^1.yaml:5: .* spec.subject.name: give a name or a selector/],
    [binding().replace('SQL', 'Sql'), /^1.yaml:2: .* kind: must be spelt SQLBinding/],
    [binding().replace('v1alpha1', 'v9'), /^1.yaml:1: .* apiVersion: must be bindings.mattmoor.dev\/v1alpha1/],
    [stream(binding(), binding()), /^1.yaml:10: .* metadata.name: is taken by the binding at 1.yaml:1/],
    [stream(binding(), binding().replace('db', 'db2')), /^1.yaml:12: .* cannot bind Deployment web at 0.yaml:2\. The /],
  ])('refuses bad input %#', (input, message) => {
    expect(() => run([web, input])).toThrow(message);
  });

  it("names the user's variable in a clash", () => {
    expect(() => run([web.replace('MODE', 'K_SINK'), sink('{ uri: "http://a.example" }')])).toThrow(
      /Deployment web at 0.yaml:2\. The variable K_SINK of container app is the workload's own/,
    );
  });
});
