// `--crds-only`, which a chart's Job runs. `chart-releases.test.ts` has it under Helm.
import { CustomResourceDefinition } from '@keelson/kube/kinds';
import { stringifyJson, thaw } from '@keelson/kube';
import { afterEach, expect, it } from 'vitest';
import { runBinary, shell, useControlPlane } from '../support/index.js';

const SHOP = 'test/manifests/fixtures/shop-main.ts';
const CARTS = 'carts.example.com';
const SQL = 'sqlbindings.bindings.mattmoor.dev';

let plane, admin;
useControlPlane((started) => ({ plane, admin } = started));
afterEach(() => shell(plane, 'kubectl delete crds --all'));

const crds = () => admin.client(CustomResourceDefinition);
const install = (binary, ...names) =>
  runBinary(binary, { args: [`--kubeconfig=${plane.kubeconfig}`, `--crds-only=${names.join()}`] });

/** Leaves a CRD as another version of its program would have installed it. */
async function asAnotherVersion(name, edit) {
  const { metadata, spec } = thaw(await crds().get({ name }));
  delete spec.conversion;
  edit(spec);
  const crd = { metadata: { name, annotations: metadata.annotations }, spec };
  await crds().apply(crd, { fieldManager: 'keelson', force: true });
}

it('creates a CRD with its conversion and the digits of its defaults, and leaves the CA to the program', async () => {
  expect(await install(SHOP, CARTS)).toMatchObject({ code: 0 });
  const created = await crds().get({ name: CARTS });
  expect(created.status.conditions).toContainEqual(expect.objectContaining({ type: 'Established', status: 'True' }));
  expect(created.spec.conversion.webhook.clientConfig.service.namespace).toBe('keelson-system');
  expect(stringifyJson(created)).toContain('"default":9007199254740993');
  const spec = { conversion: { webhook: { clientConfig: { caBundle: btoa(plane.ca) } } } };
  const written = await crds().patch({ name: CARTS }, { spec });

  expect(await install(SHOP, CARTS)).toMatchObject({ code: 0 });

  expect(await crds().get({ name: CARTS })).toMatchObject({
    spec,
    metadata: { generation: written.metadata.generation },
  });
});

it('keeps the fields that only the installed schema has, at any depth, and replaces the rest', async () => {
  await install('keelson-bindings', SQL);
  const fieldsOf = (spec) => spec.versions[0].schema.openAPIV3Schema.properties;
  const expected = thaw((await crds().get({ name: SQL })).spec);
  const addFields = (spec) => {
    fieldsOf(spec).spec.properties.later = { type: 'object', properties: { size: { type: 'integer' } } };
    fieldsOf(spec).status.properties.conditions.items.properties.constructor = { type: 'string' };
  };
  await asAnotherVersion(SQL, (spec) => {
    addFields(spec);
    fieldsOf(spec).spec.description = 'Other words.';
    fieldsOf(spec).spec.required = ['later'];
    fieldsOf(spec).status.properties.observedGeneration = { type: 'object', properties: { was: { type: 'string' } } };
  });

  expect(await install('keelson-bindings', SQL)).toMatchObject({ code: 0 });

  addFields(expected);
  expect((await crds().get({ name: SQL })).spec).toEqual(expected);
});

const webhook = { conversionReviewVersions: ['v1'], clientConfig: { service: { namespace: 'a', name: 'b' } } };
const converting = (storage) => (spec) => {
  const [first] = spec.versions;
  spec.versions = [
    { ...first, storage: !storage },
    { ...first, name: 'v2', storage },
  ];
  spec.conversion = { strategy: 'Webhook', webhook };
};

it('removes a conversion webhook that the program no longer has, with the CA that it wrote', async () => {
  await install('keelson-bindings', SQL);
  const { spec } = await crds().get({ name: SQL });
  await asAnotherVersion(SQL, converting(false));
  await crds().patch(
    { name: SQL },
    { spec: { conversion: { webhook: { clientConfig: { caBundle: btoa(plane.ca) } } } } },
  );

  expect(await install('keelson-bindings', SQL)).toMatchObject({ code: 0 });

  expect((await crds().get({ name: SQL })).spec).toEqual(spec);
});

it.each([
  ['--crds-only', async () => (await install('keelson-bindings', SQL)).stderr],
  ['setup.sh', () => shell(plane, 'sh config/bindings/setup.sh').then(String, ({ stderr }) => stderr)],
])('%s leaves a CRD and its conversion alone if it stores a version that the program lacks', async (_, run) => {
  await install('keelson-bindings', SQL);
  await asAnotherVersion(SQL, converting(true));
  const { spec } = await crds().get({ name: SQL });

  expect(await run()).toContain(`Objects of ${SQL} may be stored as v2, which this program lacks`);

  expect((await crds().get({ name: SQL })).spec).toEqual(spec);
});

it('refuses a name that the program has no CRD for, and installs none', async () => {
  const { code, stderr } = await install(SHOP, CARTS, SQL);
  expect([code, await crds().list()]).toEqual([1, []]);
  expect(stderr).toContain(`shop has no CRD ${SQL}. It has: ${CARTS}`);
});
