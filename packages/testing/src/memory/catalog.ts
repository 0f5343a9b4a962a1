import { defineKind, resourceName, type Kind, type KindName } from '@keelson/kube';
import * as builtinKinds from '@keelson/kube/kinds';
import { builtinSchema, METADATA } from './builtin-schema.js';
import { ANYTHING, type Schema } from './schema.js';
import { builtinTraits, customTraits, WORKLOAD_SCALE, type KindStrategy, type ScalePaths } from './strategy.js';

/** One version of a kind, with all that is derived from it. */
export interface Resource extends KindStrategy {
  readonly kind: Kind;
  /** The same for all versions, which share their objects. */
  readonly id: string;
  readonly custom: boolean;
  readonly hasStatus: boolean;
  readonly schema: Schema;
  readonly convertsByWebhook: boolean;
  /** As an apiVersion. */
  readonly storageVersion: string;
  readonly scale: ScalePaths | undefined;
}

interface CrdSpec {
  readonly group: string;
  readonly scope: string;
  readonly names: { readonly kind: string; readonly plural: string };
  readonly conversion?: { readonly strategy?: string };
  readonly versions: readonly {
    readonly name: string;
    readonly served?: boolean;
    readonly storage?: boolean;
    readonly schema?: { readonly openAPIV3Schema?: Schema };
    readonly subresources?: { readonly status?: object; readonly scale?: ScalePaths };
    readonly selectableFields?: readonly { readonly jsonPath: string }[];
  }[];
}

const BUILTIN_GROUP =
  /^([a-z]*|(admissionregistration|apiextensions|apiregistration|authentication|authorization|certificates|coordination|discovery|events|flowcontrol\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage)\.k8s\.io)$/;

export const isBuiltinGroup = (group: string): boolean => BUILTIN_GROUP.test(group);

function customResource(kind: Kind, spec: CrdSpec | undefined): Resource {
  const version = spec?.versions.find(({ name }) => name === kind.version);
  const schema = version?.schema?.openAPIV3Schema ?? ANYTHING;
  return {
    ...customTraits(version?.selectableFields?.map(({ jsonPath }) => jsonPath.slice(1)) ?? []),
    kind,
    id: resourceName(kind),
    custom: true,
    hasStatus: version ? !!version.subresources?.status : !!kind.status?.subresource,
    schema: { ...schema, properties: { ...schema.properties, apiVersion: {}, kind: {}, metadata: METADATA } },
    convertsByWebhook: spec?.conversion?.strategy === 'Webhook',
    storageVersion: `${kind.group}/${spec?.versions.find(({ storage }) => storage)?.name ?? kind.version}`,
    scale: version?.subresources?.scale,
  };
}

/** The kinds that a CRD's spec serves. */
export function kindsOf(crd: NonNullable<Kind['crd']>): Kind[] {
  const { group, names, scope, versions } = crd.spec as CrdSpec;
  const shared = { group, kind: names.kind, plural: names.plural, namespaced: scope === 'Namespaced', crd };
  return versions
    .filter(({ served }) => served)
    .map(({ name, subresources }) =>
      defineKind({ ...shared, version: name, status: { subresource: !!subresources?.status } }),
    );
}

function derive(kind: Kind): Resource[] {
  const crd = kind.crd ?? kind.standIn;
  if (crd) {
    const others = kindsOf(crd).filter(({ version }) => version !== kind.version);
    return [kind, ...others].map((each) => customResource(each, crd.spec as CrdSpec));
  }
  if (!isBuiltinGroup(kind.group)) return [customResource(kind, undefined)];
  const [id, hasStatus, schema] = [resourceName(kind), !!kind.status?.subresource, builtinSchema(kind.kind)];
  const scale = /^(Deployment|StatefulSet|ReplicaSet)$/.test(kind.kind) ? WORKLOAD_SCALE : undefined;
  return [
    {
      ...builtinTraits(kind.kind),
      kind,
      id,
      custom: false,
      hasStatus,
      schema,
      convertsByWebhook: false,
      storageVersion: kind.apiVersion,
      scale,
    },
  ];
}

// A simulation makes thousands of servers from the same kinds.
const derived = new WeakMap<Kind, Resource[]>();
let builtins: Map<string, Resource> | undefined;

function enter(table: Map<string, Resource>, kind: Kind, replace: boolean): void {
  let resources = derived.get(kind);
  if (!resources) derived.set(kind, (resources = derive(kind)));
  for (const resource of resources) {
    const { apiVersion, plural, kind: name } = resource.kind;
    if (!replace && table.has(`${apiVersion} ${name}`)) continue;
    table.set(`${apiVersion}/${plural}`, resource).set(`${apiVersion} ${name}`, resource);
  }
}

function builtinTable(): Map<string, Resource> {
  if (builtins) return builtins;
  builtins = new Map();
  for (const kind of Object.values(builtinKinds)) enter(builtins, kind, true);
  return builtins;
}

/** The kinds that one server serves. */
export class ServedKinds {
  readonly #builtins = builtinTable();
  readonly #added = new Map<string, Resource>();

  /** A kind without a schema never displaces one that has it. */
  add(kind: Kind): void {
    enter(this.#added, kind, !!kind.crd);
  }

  at(apiVersion: string, plural: string): Resource | undefined {
    return this.#find(`${apiVersion}/${plural}`);
  }

  named({ apiVersion, kind }: KindName): Resource | undefined {
    return this.#find(`${apiVersion} ${kind}`);
  }

  all(): Resource[] {
    const added = [...this.#added].filter(([key]) => !this.#builtins.has(key)).map(([, resource]) => resource);
    return [...new Set([...this.#builtins.values(), ...added])];
  }

  #find(key: string): Resource | undefined {
    return this.#builtins.get(key) ?? this.#added.get(key);
  }
}
