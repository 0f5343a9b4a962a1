import type { Crd, CrdVersion } from './crd.js';
import { statusSupport } from './status.js';
import { camelCase, canonicalJson, literal, quote } from './syntax.js';
import { declareTypes, hasDefaults, outerNames } from './types.js';

export interface ModuleOptions {
  /** The module that generated code imports the library from. */
  readonly importFrom: string;
  /** Write JavaScript and declarations in place of TypeScript. */
  readonly js: boolean;
}

/** The text of one module's files, by extension. */
export type ModuleText = Readonly<Record<string, string>>;

const paragraphs = (...parts: string[]): string => `${parts.join('\n\n')}\n`;

/** The module that holds a CRD as data. One string costs the compiler and the start-up less than an object literal. */
export function crdModule({ manifest }: Crd, { importFrom, js }: ModuleOptions): ModuleText {
  const imports = `import type { KubeObject } from ${quote(importFrom)};`;
  const json = canonicalJson(manifest);
  // `JSON.parse` would round an integer above 2^53, such as a field's default.
  const isExact = JSON.stringify(JSON.parse(json)) === json;
  const parser = isExact ? [] : [`import { parseJson } from ${quote(importFrom)};`];
  const value = `/* @__PURE__ */ ${isExact ? 'JSON.parse' : 'parseJson'}(${quote(json)})`;
  const type = 'KubeObject & { spec: unknown }';
  const declaration = isExact ? `export const crd: ${type} = ${value};` : `export const crd = ${value} as ${type};`;
  if (!js) return { '.ts': paragraphs([imports, ...parser].join('\n'), declaration) };
  return {
    '.js': paragraphs(...parser, `export const crd = ${value};`),
    '.d.ts': paragraphs(imports, `export declare const crd: ${type};`),
  };
}

/** The module for one version of a kind: types, descriptor, tokens and shell. */
export function kindModule(
  crd: Crd,
  version: CrdVersion,
  { name, crdFile }: { readonly name: string; readonly crdFile: string },
  { importFrom, js }: ModuleOptions,
): ModuleText {
  const outer = outerNames(name);
  const prefix = camelCase(name);
  const objectMeta = outer.ObjectMeta === 'ObjectMeta' ? 'ObjectMeta' : `ObjectMeta as ${outer.ObjectMeta}`;
  const writtenAs = outer.WrittenAs === 'WrittenAs' ? 'WrittenAs' : `WrittenAs as ${outer.WrittenAs}`;
  const imported = hasDefaults(version.schema) ? [objectMeta, writtenAs] : [objectMeta];
  const library = (...types: string[]): string =>
    `{ ${['defineKind', 'reconcilerFor', 'tokensFor', ...types].join(', ')} } from ${quote(importFrom)};`;
  const crdImport = `import { crd } from ${quote(`./${crdFile}.js`)};`;
  const types = declareTypes(crd, version, name);

  const { group, kind, plural, namespaced } = crd;
  const fields = { group, version: version.name, kind, plural, namespaced, status: statusSupport(version).shape };
  const values = [
    `/** Names the kind ${name} to an informer, a client or a reconciler. */`,
    `export const ${name} = /* @__PURE__ */ defineKind${js ? '' : `<${name}>`}({`,
    ...Object.entries(fields).flatMap(([key, value]) => (value === undefined ? [] : `  ${key}: ${literal(value)},`)),
    '  crd,',
    '});',
    '',
    'export const {',
    `  informer: ${prefix}Informer,`,
    `  lister: ${prefix}Lister,`,
    `  client: ${prefix}Client,`,
    `} = /* @__PURE__ */ tokensFor(${name});`,
    '',
    `export const ${prefix}Controller = /* @__PURE__ */ reconcilerFor(${name});`,
  ].join('\n');
  if (!js)
    return {
      '.ts': paragraphs(`import ${library(...imported.map((type) => `type ${type}`))}\n${crdImport}`, types, values),
    };

  const resultOf = (factory: string): string => `${outer.ReturnType}<typeof ${factory}<${name}>>`;
  const declarations = [
    `export declare const ${name}: ${resultOf('defineKind')};`,
    `export declare const ${prefix}Informer: ${resultOf('tokensFor')}['informer'];`,
    `export declare const ${prefix}Lister: ${resultOf('tokensFor')}['lister'];`,
    `export declare const ${prefix}Client: ${resultOf('tokensFor')}['client'];`,
    `export declare const ${prefix}Controller: ${resultOf('reconcilerFor')};`,
  ].join('\n');
  return {
    '.js': paragraphs(`import ${library()}\n${crdImport}`, values),
    '.d.ts': paragraphs(`import type ${library(...imported)}`, types, declarations),
  };
}
