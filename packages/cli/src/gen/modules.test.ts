import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringifyJson } from '@keelson/kube';
import { readManifests } from '@keelson/manifest';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { repository } from '../../../../scripts/workspace.js';
import { scratchFolder } from '../../../../test/support/scratch.js';
import { compile, contents, crd, fixture, gen, json, object, text } from '../fixtures/support.js';

async function project(input, flags, files = {}) {
  const folder = await scratchFolder({ 'crds.yaml': input, ...files });
  const out = join(folder, 'generated');
  const { stderr } = await gen(
    join(folder, 'crds.yaml'),
    '--out',
    out,
    '--import-from',
    '@keelson/reconciler',
    ...flags,
  );
  return { folder, out, stderr };
}

const hostile = [
  '*/ throw new Error("escaped"); /*',
  '**// *\\/ */',
  "'; throw new Error('escaped'); '",
  '`${throwUp()}` \\',
  'a\nb\r\nc\rd\u2028e\u2029f',
  '\u0000\u001b[2J\u202e\ud800',
  '@ts-nocheck',
  '@internal @deprecated',
  '/// <reference path="missing.ts" />',
  '__proto__',
  'constructor',
  'new',
  '日本語',
  '0',
  '',
  ...fc.sample(fc.string({ unit: fc.constantFrom(...'*/\\\'"`${}@\n\r\u2028 a'.split('')) }), {
    seed: 1,
    numRuns: 100,
  }),
];

describe.each([
  { language: 'TypeScript', flags: [], extension: 'ts' },
  { language: 'JavaScript', flags: ['--js'], extension: 'js' },
])('generated $language', ({ flags, extension }) => {
  it('keeps the digits of a default above 2^53', async () => {
    const site = await readFile(join(repository, 'examples/site/site.crd.yaml'), 'utf8');
    const { folder, out } = await project(site.replace('default: 1', 'default: 9007199254740993'), flags);

    expect(await compile(folder)).toEqual([]);
    const { Site } = await import(join(out, `site.${extension}`));
    expect(stringifyJson(Site.crd)).toContain('"default":9007199254740993');
  });

  it('has exact types under strict, and gives descriptors, tokens and shells when imported', async () => {
    const { folder, out, stderr } = await project(await readFile(fixture('awkward.yaml'), 'utf8'), flags, {
      'usage.ts': await readFile(fixture('usage.ts.txt'), 'utf8'),
    });
    expect(stderr).toBe('');
    expect(await compile(folder)).toEqual([]);

    const load = (name) => import(join(out, `${name}.${extension}`));
    const site = await load('site');
    const [, source] = await readManifests([fixture('awkward.yaml')]);
    expect(Object.keys(site).toSorted()).toEqual([
      'Site',
      'siteClient',
      'siteController',
      'siteInformer',
      'siteLister',
    ]);
    expect(Object.values(site)).not.toContain(undefined);
    expect(site.Site).toEqual({
      apiVersion: 'example.com/v1',
      group: 'example.com',
      version: 'v1',
      kind: 'Site',
      plural: 'sites',
      namespaced: true,
      status: { subresource: true, observedGeneration: true, conditions: 'knative' },
      crd: source.object,
    });
    expect((await load('site.v1beta1')).SiteV1beta1).toMatchObject({ version: 'v1beta1', kind: 'Site' });
    expect((await load('http-route.a.example.com')).HTTPRoute).toMatchObject({
      namespaced: false,
      status: { subresource: false, observedGeneration: false, conditions: 'metav1' },
    });
    expect((await load('http-route.b.example.com')).HTTPRoute.status).toBeUndefined();
    expect(Object.values(await import(join(folder, 'usage.ts')))).not.toContain(undefined);
  });

  it('keeps hostile text as text, and survives names that the code itself uses', async () => {
    const fields = hostile.map((words) => [
      words,
      object({ value: { ...text, enum: [words], default: words } }, { description: words }),
    ]);
    const site = crd({
      schema: object({ spec: object(Object.fromEntries(fields)) }, { description: hostile.join('\n') }),
      versions: [{ name: 'v1', deprecated: true, deprecationWarning: hostile[0] }, { name: 'd' }],
    });
    const schema = object({
      meta: object({ a: text }),
      type: object({ a: text }),
      '-': { type: 'object', 'x-kubernetes-embedded-resource': true, properties: { a: text } },
    });
    const kinds = ['Object', 'ObjectMeta', 'KubeObject', 'Partial', 'Return', 'ReturnType', 'JSON', 'class', 'My-kind'];
    const others = [
      ...kinds.map((kind) => crd({ kind, schema })),
      crd({ group: 'd.example.com' }),
      crd({ kind: 'TextStatus', schema: object({ status: text }) }),
      crd({
        kind: 'TextConditions',
        schema: object({ status: object({ conditions: text, observedGeneration: text }) }),
      }),
    ];
    const { folder, out } = await project(json(site, ...others), flags);
    const checks = hostile.map(
      (words) => `read(${JSON.stringify(words)})?.value satisfies ${JSON.stringify(words)} | undefined;`,
    );
    await writeFile(
      join(folder, 'usage.ts'),
      `import type { SiteSpec } from './generated/site.example.com.js';
       declare function read<K extends keyof SiteSpec>(key: K): SiteSpec[K];
       ${checks.join('\n').replace(/[\u2028\u2029]/g, (end) => `\\u${end.charCodeAt(0).toString(16)}`)}`,
    );

    expect(await compile(folder)).toEqual([]);
    const files = await contents(out);
    for (const name of Object.keys(files).filter((file) => !file.endsWith('.d.ts'))) await import(join(out, name));
    const { Site } = await import(join(out, `site.example.com.${extension}`));
    expect(Site.crd).toEqual(site);
    expect(Object.keys(Site.crd.spec.versions[0].schema.openAPIV3Schema.properties.spec.properties)).toContain(
      '__proto__',
    );
    expect(Object.values(files).join('').replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/u);
  });
});

it('turns descriptions, defaults and deprecations into doc comments, and adds no tag of theirs', async () => {
  const spec = object({
    size: { type: 'integer', description: 'How many.\n\nAsk me@example.com, @internal or @see.', default: 3 },
  });
  const versions = [{ name: 'v1', deprecated: true, deprecationWarning: 'Use v2.' }];
  const { out } = await project(json(crd({ schema: object({ spec }, { description: 'A site.' }), versions })), []);
  const code = await readFile(join(out, 'site.ts'), 'utf8');
  expect(code).toContain(
    '/**\n * A site.\n * @deprecated Use v2.\n */\nexport interface Site extends WrittenAs<SiteDraft> {',
  );
  expect(code).toContain(
    '   * How many.\n   *\n   * Ask me@example.com, &#64;internal or \\@see.\n   * @default 3\n   */\n  size: number;',
  );
});

it('needs under 40 lines for a kind, apart from the types', async () => {
  const { out } = await project(await readFile(fixture('awkward.yaml'), 'utf8'), []);
  const files = await contents(out);
  const types = /^\/\*\* A web site[^]*(?=^export const Site =)/m;
  expect((files['site.ts'].replace(types, '') + files['site.crd.ts']).split('\n').length).toBeLessThan(40);
});
