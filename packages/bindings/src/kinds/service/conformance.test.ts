import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { ClusterWorkloadResourceMapping } from '../../generated/cluster-workload-resource-mapping.js';
import { ServiceBinding } from '../../generated/service-binding.js';

const read = (path: string) => readFileSync(new URL(path, import.meta.url), 'utf8');

it('has each test that the conformance table names for a requirement', () => {
  const root = '../../../../..';
  const files = ['conformance.test.ts', 'mapping.test.ts', 'service.test.ts', `${root}/test/bindings/service.test.ts`];
  const titles = files.flatMap((file) => [...read(file).matchAll(/^ *it\((['"])(.+?)\1,/gm)].map((match) => match[2]));
  const rows = read('conformance.md')
    .split('\n')
    .filter((line) => line.startsWith('|'))
    .slice(2);
  expect(rows.length).toBeGreaterThan(30);
  expect(rows.filter((row) => !titles.includes(/`([^`]+)` *\|\s*$/.exec(row)?.[1]))).toEqual([]);
});

/** A schema in one line, with `!` after each required field. */
function outline({ type, properties, items, required = [] }): string {
  if (items) return `[${outline(items)}]`;
  if (!properties) return type === 'string' ? '' : `:${type}`;
  const fields = Object.keys(properties).sort();
  return `{${fields.map((key) => `${key}${required.includes(key) ? '!' : ''}${outline(properties[key])}`).join(' ')}}`;
}

it('has the fields of the specification in both CRDs', () => {
  const [binding, mapping] = [ServiceBinding, ClusterWorkloadResourceMapping].map(({ crd: { spec } }) => {
    const [{ name, schema }] = spec.versions;
    return { served: `${spec.scope} ${spec.group}/${name}`, ...schema.openAPIV3Schema.properties };
  });
  const selector = 'selector{matchExpressions[{key! operator! values[]}] matchLabels:object}';
  expect([binding.served, mapping.served]).toEqual(['Namespaced servicebinding.io/v1', 'Cluster servicebinding.io/v1']);
  expect(outline(binding.spec)).toBe(
    `{env[{key! name!}] name provider service!{apiVersion! kind! name!} type workload!{apiVersion! containers[] kind! name ${selector}}}`,
  );
  expect(outline(binding.status)).toContain(
    '{binding{name!} conditions[{lastTransitionTime! message! observedGeneration:integer reason! status! type!}] observedGeneration:integer ',
  );
  expect(outline(mapping.spec)).toBe(
    '{versions[{annotations containers[{env name path! volumeMounts}] version! volumes}]}',
  );
});

it('serves v1beta1 with the same fields, and stores v1', () => {
  for (const { crd } of [ServiceBinding, ClusterWorkloadResourceMapping]) {
    const [v1, ...others] = crd.spec.versions;
    expect(others).toEqual([{ ...v1, name: 'v1beta1', storage: false }]);
  }
});
