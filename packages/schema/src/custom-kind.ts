import { defineKind, isDnsSubdomain, resourceName, type Kind } from '@keelson/kube';
import { columnsOf } from './columns.js';
import type { CustomObject, KindNames, VersionDeclaration } from './declaration.js';
import { objectOf, refusal } from './props.js';
import { section, statusSchema, statusShape } from './status.js';

type Versions = Readonly<Record<string, VersionDeclaration>>;
type KindOf<N extends KindNames, V extends VersionDeclaration, Version extends string> = Kind<
  CustomObject<V, `${N['group']}/${Version}`, N['kind']>
>;
type OneVersion = KindNames & VersionDeclaration & { readonly version: string };
type ManyVersions = KindNames & { readonly versions: Versions; readonly storage: string };

const LABEL = /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/;
const NAME_OPTIONS = ['group', 'kind', 'plural', 'scope', 'shortNames', 'categories'];
const VERSION_OPTIONS = ['spec', 'status', 'conditions', 'description', 'columns', 'deprecated', 'served'];

/**
 * Declares a kind with zod. The result has its type and its CRD.
 *
 * @example
 * ```ts
 * const spec = z.object({ host: z.string() });
 * const Site = customKind({ group: 'example.com', version: 'v1', kind: 'Site', plural: 'sites', spec });
 * ```
 */
export function customKind<const D extends OneVersion>(declaration: D): KindOf<D, D, D['version']>;
export function customKind(declaration: OneVersion): Kind | undefined {
  const { version, kind } = declaration;
  checkOptions(declaration, [...NAME_OPTIONS, 'version', ...VERSION_OPTIONS], kind);
  checkLabel(version, 'version', kind);
  return declare({ ...declaration, storage: version, versions: { [version]: declaration } })[version];
}

/** Declares several versions of a kind, which share one CRD. The result has a kind for each. */
export function customKinds<const D extends ManyVersions>(
  declaration: D & { readonly storage: keyof D['versions'] },
): { readonly [V in keyof D['versions'] & string]: KindOf<D, D['versions'][V], V> };
export function customKinds(declaration: ManyVersions): Record<string, Kind> {
  const { kind, storage, versions } = declaration;
  checkOptions(declaration, [...NAME_OPTIONS, 'storage', 'versions'], kind);
  for (const [name, version] of Object.entries(versions ?? {})) {
    checkLabel(name, 'version', kind);
    checkOptions(version, VERSION_OPTIONS, `${kind} ${name}`);
  }
  if (!Object.hasOwn(versions ?? {}, storage))
    throw refusal(kind, 'needs storage to name one of its versions. Set it.');
  return declare(declaration);
}

function declare(declaration: ManyVersions): Record<string, Kind> {
  checkNames(declaration);
  const { group, kind, plural, scope = 'Namespaced', shortNames, categories, storage } = declaration;
  const versions = Object.entries(declaration.versions);
  const names = { kind, listKind: `${kind}List`, plural, singular: kind.toLowerCase() };
  const crd = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: resourceName(declaration) },
    spec: {
      group,
      scope,
      names: { ...names, ...(shortNames && { shortNames }), ...(categories && { categories }) },
      versions: versions.map(([name, own]) => ({
        name,
        storage: name === storage,
        ...crdVersion(own, `${kind} ${name}:`),
      })),
    },
  };
  const shared = { group, kind, plural, namespaced: scope === 'Namespaced', crd };
  return Object.fromEntries(
    versions.map(([version, own]) => [version, defineKind({ ...shared, version, status: statusShape(own, kind) })]),
  );
}

function crdVersion(version: VersionDeclaration, path: string): object {
  const { description, deprecated, served = true, columns = [] } = version;
  const shape = statusShape(version, path);
  const own = section(version.spec, `${path} spec`);
  // Readers can count on spec: either the writer must give it, or the API server fills it in.
  const mayBeEmpty = !own.required && !own.minProperties && !own['x-kubernetes-validations'];
  const spec = { ...(mayBeEmpty && { default: {} }), ...own };
  const fields = {
    apiVersion: { type: 'string' },
    kind: { type: 'string' },
    metadata: { type: 'object' },
    spec,
    ...(shape && { status: statusSchema(version, shape, `${path} status`) }),
  };
  const root = { ...(description && { description }), ...objectOf(fields, 'default' in spec ? [] : ['spec']) };
  return {
    served,
    ...(deprecated && { deprecated: true, deprecationWarning: deprecated }),
    ...(shape && { subresources: { status: {} } }),
    additionalPrinterColumns: columnsOf(columns, root, !!shape?.conditions, path),
    schema: { openAPIV3Schema: root },
  };
}

function checkNames({ group, kind, plural, scope, shortNames = [], categories = [] }: KindNames): void {
  if (!/^[A-Z][A-Za-z0-9]{0,58}$/.test(kind))
    throw refusal(`The kind ${kind}`, 'is not a name like CronTab. Change it.');
  if (typeof group !== 'string' || !isDnsSubdomain(group) || !group.includes('.')) {
    throw refusal(kind, `has the group ${group}. Use a domain of yours, such as example.com.`);
  }
  if (/(^|\.)(k8s|kubernetes)\.io$/.test(group)) {
    throw refusal(kind, `has the group ${group}, which belongs to Kubernetes. Use a domain of yours.`);
  }
  if (scope !== undefined && !['Namespaced', 'Cluster'].includes(scope)) {
    throw refusal(kind, `has the scope ${scope}. Use Namespaced or Cluster.`);
  }
  checkLabel(plural, 'plural', kind);
  for (const name of shortNames) checkLabel(name, 'short name', kind);
  for (const name of categories) checkLabel(name, 'category', kind);
}

function checkLabel(value: string | undefined, what: string, kind: string): void {
  if (value !== undefined && LABEL.test(value)) return;
  const found = value === undefined ? `no ${what}` : `the ${what} "${value}"`;
  throw refusal(kind, `has ${found}. Give one of lowercase letters, digits and hyphens that starts with a letter.`);
}

/** The compiler does not look for unknown options in an argument whose type it infers. */
function checkOptions(options: object, known: readonly string[], path: string): void {
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown) throw refusal(path, `has the unknown option ${unknown}. Use only ${known.join(', ')}.`);
}
