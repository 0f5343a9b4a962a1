import type { Crd, CrdVersion } from './crd.js';
import type { Schema } from './schema.js';
import { statusSchema } from './status.js';
import { canonicalJson, docComment, literal, pascalCase, propertyName, quote } from './syntax.js';

/** The names that a generated module takes from outside, spelt so that the kind's own name does not hide them. */
export interface OuterNames {
  readonly ObjectMeta: string;
  readonly Partial: string;
  readonly ReturnType: string;
  readonly WrittenAs: string;
}

export function outerNames(typeName: string): OuterNames {
  const global = (name: string): string => (name === typeName ? `globalThis.${name}` : name);
  return {
    ObjectMeta: typeName === 'ObjectMeta' ? 'KubeObjectMeta' : 'ObjectMeta',
    Partial: global('Partial'),
    ReturnType: global('ReturnType'),
    WrittenAs: typeName === 'WrittenAs' ? 'KubeWrittenAs' : 'WrittenAs',
  };
}

interface Member {
  readonly type: string;
  readonly required: boolean;
  readonly doc?: readonly string[];
}

/** As it is read, a value has its defaults. As it is written, or as a reconciler starts it, it may lack them. */
type Side = 'read' | 'written' | 'started';

/** Whether the API server fills in a field of such a value, at any depth. */
export function hasDefaults({ properties, items, values }: Schema): boolean {
  const fields = [...properties.values()];
  return (
    fields.some((field) => field.default !== undefined) ||
    [...fields, items, values].some((part) => part && hasDefaults(part))
  );
}

/**
 * Declares the type of one version of a kind, and after it a named type for each object inside. Each that has defaults also
 * gets a type that ends in `Draft`, in which they are optional.
 */
export function declareTypes(crd: Crd, version: CrdVersion, typeName: string): string {
  return new Declarations(typeName).ofKind(crd, version);
}

class Declarations {
  /** By name, in the order of first mention. */
  private readonly declared = new Map<string, string>();
  /** The type that serves both sides, for each object whose fields are the same on both. */
  private readonly shared = new Map<Schema, string>();
  private readonly outer: OuterNames;

  constructor(private readonly typeName: string) {
    this.outer = outerNames(typeName);
    this.declared.set(typeName, '');
  }

  ofKind(crd: Crd, version: CrdVersion): string {
    const { schema } = version;
    const fixed = new Map<string, Member>([
      ['apiVersion', { type: quote(`${crd.group}/${version.name}`), required: true }],
      ['kind', { type: quote(crd.kind), required: true }],
      ['metadata', { type: this.outer.ObjectMeta, required: true }],
    ]);
    const properties = new Map(schema.properties);
    const status = statusSchema(version);
    if (status) properties.set('status', status);
    // The server drops the status of a new object when status is a subresource.
    const required = schema.required.filter((name) => name !== 'status' || !version.statusSubresource);
    // Generators for Go leave `spec` optional even when it has required fields, without which an object means nothing.
    if (properties.get('spec')?.required.length) required.push('spec');

    const root = { ...schema, properties, required };
    const members = this.members(root, this.typeName, fixed, 'read');
    const draft = hasDefaults(root) && this.declareObject(root, this.typeName, 'written', fixed);
    const heading = `export interface ${this.typeName}${draft ? ` extends ${this.outer.WrittenAs}<${draft}>` : ''}`;
    const doc = docComment(schema.description, { deprecated: version.deprecation });
    this.declared.set(this.typeName, [...doc, `${heading} ${body(members, schema)}`].join('\n'));
    return [...this.declared.values()].join('\n\n');
  }

  /** The members of the union that a schema's values form. `name` is for the object type, if there is one. */
  private alternatives(schema: Schema, name: string, side: Side): string[] {
    const types = this.withoutNull(schema, name, side);
    return schema.nullable && !types.includes('unknown') ? [...types, 'null'] : types;
  }

  private withoutNull(schema: Schema, name: string, side: Side): string[] {
    const values = schema.enum?.filter((value) => value !== null) ?? [];
    if (values.length > 0 && values.every((value) => typeof value !== 'object')) {
      return [...new Set(values.map((value) => literal(value)))];
    }
    if (schema.intOrString) return ['number', 'string'];
    if (schema.type === 'integer' || schema.type === 'number') return ['number'];
    if (schema.type === 'string' || schema.type === 'boolean') return [schema.type];
    if (schema.type === 'array') {
      const items = schema.items ? this.alternatives(schema.items, `${name}Item`, side) : ['unknown'];
      return [items.length > 1 ? `(${items.join(' | ')})[]` : `${items.join('')}[]`];
    }
    if (schema.properties.size > 0 || schema.embedded) return [this.declareObject(schema, name, side)];
    if (schema.values)
      return [`{ [key: string]: ${this.alternatives(schema.values, `${name}Value`, side).join(' | ')} }`];
    if (schema.type === 'object') return [`{ [key: string]: ${schema.open ? 'unknown' : 'never'} }`];
    return ['unknown'];
  }

  private declareObject(schema: Schema, wanted: string, side: Side, ofKind?: ReadonlyMap<string, Member>): string {
    const shared = this.shared.get(schema);
    if (shared) return shared;
    const suffix = side === 'written' && hasDefaults(schema) ? 'Draft' : '';
    let name = wanted + suffix;
    for (let count = 2; this.declared.has(name) || Object.hasOwn(this.outer, name); count++)
      name = wanted + count + suffix;
    this.declared.set(name, '');
    if (side === 'started' || !hasDefaults(schema)) this.shared.set(schema, name);

    const fixed = new Map(ofKind);
    if (schema.embedded && !ofKind) {
      for (const key of ['apiVersion', 'kind']) {
        const declared = schema.properties.get(key);
        fixed.set(key, {
          type: declared?.enum ? this.withoutNull(declared, name, side).join(' | ') : 'string',
          required: true,
        });
      }
      const type = `${this.outer.Partial}<${this.outer.ObjectMeta}>`;
      fixed.set('metadata', { type, required: schema.required.includes('metadata') });
    }
    const members = this.members(schema, name.slice(0, name.length - suffix.length), fixed, side);
    const choices = [choice(schema.oneOf, members, true), choice(schema.anyOf, members, false)].filter(Boolean);
    const declaration =
      choices.length > 0
        ? `export type ${name} = ${[body(members, schema), ...choices].join(' & ')};`
        : `export interface ${name} ${body(members, schema)}`;
    this.declared.set(name, [...docComment(schema.description), declaration].join('\n'));
    return name;
  }

  private members(schema: Schema, owner: string, fixed: ReadonlyMap<string, Member>, side: Side): Map<string, Member> {
    const members = new Map(fixed);
    for (const [key, property] of schema.properties) {
      if (fixed.has(key)) continue;
      const hasDefault = property.default !== undefined;
      // A reconciler starts a missing status as `{}`, without the defaults of its fields.
      const mayStartEmpty = owner === this.typeName && key === 'status' && !hasDefault;
      members.set(key, {
        type: this.alternatives(property, owner + (pascalCase(key) || 'Field'), mayStartEmpty ? 'started' : side).join(
          ' | ',
        ),
        required: hasDefault ? side === 'read' : schema.required.includes(key),
        doc: docComment(property.description, { default: hasDefault ? canonicalJson(property.default) : undefined }),
      });
    }
    return members;
  }
}

function body(members: ReadonlyMap<string, Member>, { open, values }: Schema): string {
  const lines = [...members].flatMap(([key, { type, required, doc = [] }]) => [
    ...doc,
    `${propertyName(key)}${required ? '' : '?'}: ${type};`,
  ]);
  if (open || values) lines.push('[key: string]: unknown;');
  return `{\n${lines.map((line) => `  ${line}\n`).join('')}}`;
}

/** The union that `oneOf` or `anyOf` makes of required fields. It never excludes a value that the server accepts. */
function choice(branches: readonly Schema[], members: ReadonlyMap<string, Member>, exclusive: boolean): string {
  const isTellable = ({ required }: Schema): boolean =>
    required.length > 0 && required.every((key) => members.has(key));
  if (branches.length === 0 || !branches.every(isTellable)) return '';
  // A field that satisfies a branch of `oneOf` by being there cannot be there in any other branch.
  const decisive = branches.flatMap(({ required, onlyRequires }) =>
    exclusive && onlyRequires && required.length === 1 ? required : [],
  );
  const cases = branches.map(({ required }) =>
    [...members].flatMap(([key, { type }]) => {
      if (required.includes(key)) return `${propertyName(key)}: ${type}`;
      return decisive.includes(key) ? `${propertyName(key)}?: never` : [];
    }),
  );
  return `(\n${cases.map((fields) => `  | { ${fields.join('; ')} }\n`).join('')})`;
}
