// Turns the OpenAPI document of a real API server into zod schemas of the types that custom kinds embed.
import { connect } from '@keelson/kube';

export const SCHEMAS_FILE = 'packages/schema/src/generated/kubernetes.ts';

/** These, and every type inside them. */
const ROOTS = [
  'core.v1.PodTemplateSpec',
  'core.v1.PersistentVolumeClaimTemplate',
  'core.v1.SecretReference',
  'meta.v1.LabelSelector',
];

/** Types that JSON shows otherwise than the document describes them. They are written by hand. */
const SPECIAL = new Map([
  ['Quantity', 'Quantity'],
  ['IntOrString', 'IntOrString'],
  ['ObjectMeta', 'TemplateMetadata'],
]);

/** Where two API groups have a type of one name, client-node adds the group. */
const MODELS = new Map([['ResourceClaim', 'CoreV1ResourceClaim']]);

const MERGE_KEYWORDS = ['x-kubernetes-list-type', 'x-kubernetes-list-map-keys', 'x-kubernetes-map-type'] as const;

interface Schema extends Partial<Record<(typeof MERGE_KEYWORDS)[number], string | string[]>> {
  readonly $ref?: string;
  readonly allOf?: readonly Schema[];
  readonly type?: string;
  readonly format?: string;
  readonly default?: unknown;
  readonly required?: readonly string[];
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly additionalProperties?: Schema;
  readonly items?: Schema;
}

type Schemas = Readonly<Record<string, Schema>>;

const idOf = (schema: Schema): string | undefined => (schema.$ref ?? schema.allOf?.[0]?.$ref)?.split('/').at(-1);
const literal = (value: unknown): string => JSON.stringify(value).replaceAll('"', "'").replaceAll(',', ', ');

function metaOf(schema: Schema): string {
  const entries = MERGE_KEYWORDS.flatMap((key) => (schema[key] ? `'${key}': ${literal(schema[key])}` : []));
  return entries.length > 0 ? `.meta({ ${entries.join(', ')} })` : '';
}

class Declarations {
  /** Each after those that it uses. */
  readonly all = new Map<string, string>();
  readonly #schemas: Schemas;
  /** A key of a list must be required or have a default. Other defaults are left to the server that makes the Pod. */
  readonly #listKeys = new Set<string>();

  constructor(schemas: Schemas) {
    this.#schemas = schemas;
    for (const field of Object.values(schemas).flatMap(({ properties = {} }) => Object.values(properties))) {
      for (const key of field['x-kubernetes-list-map-keys'] ?? [])
        this.#listKeys.add(`${idOf(field.items ?? {})} ${key}`);
    }
  }

  declare(id: string): string {
    const name = id.slice(id.lastIndexOf('.') + 1);
    const schema = this.#schemas[id];
    if (SPECIAL.has(name) || this.all.has(name)) return SPECIAL.get(name) ?? name;
    if (!schema?.properties) throw new Error(`${id} is not an object.`);
    const fields = Object.entries(schema.properties).map(([key, field]) => {
      const isKey = this.#listKeys.has(`${id} ${key}`);
      const presence = schema.required?.includes(key)
        ? ''
        : isKey
          ? `.default(${literal(field.default)})`
          : '.optional()';
      return `  ${key}: ${this.#expression(field)}${presence},\n`;
    });
    const type = `Schema<models.${MODELS.get(name) ?? `V1${name}`}>`;
    this.all.set(
      name,
      `/** Kubernetes' \`${name}\`. */\nexport const ${name}: ${type} = z.object({\n${fields.join('')}})${metaOf(schema)};`,
    );
    return name;
  }

  #expression(schema: Schema): string {
    const id = idOf(schema);
    if (id) return this.declare(id);
    if (schema.items) return `z.array(${this.#expression(schema.items)})${metaOf(schema)}`;
    if (schema.additionalProperties)
      return `z.record(z.string(), ${this.#expression(schema.additionalProperties)})${metaOf(schema)}`;
    if (schema.type === 'integer') return schema.format === 'int32' ? 'z.int32()' : 'z.int()';
    if (schema.type === 'string' || schema.type === 'boolean') return `z.${schema.type}()`;
    throw new Error(`Cannot convert ${JSON.stringify(schema)}.`);
  }
}

/** The text of the module, from the server that a kubeconfig names. It has names and types, and no descriptions. */
export async function kubernetesSchemas(kubeconfig: string): Promise<string> {
  const transport = connect({ kubeconfig });
  const { body } = await transport
    .request({ method: 'GET', path: '/openapi/v3/api/v1' })
    .finally(() => transport.close());
  const { schemas } = (JSON.parse(body.toString()) as { components: { schemas: Schemas } }).components;
  const declarations = new Declarations(schemas);
  for (const root of ROOTS) declarations.declare(Object.keys(schemas).find((id) => id.endsWith(`.${root}`)) ?? root);
  const head = [
    '// Written by `npm run generate:schemas` from the OpenAPI document of Kubernetes. Do not edit.',
    "import type * as models from '@kubernetes/client-node';",
    "import { z } from 'zod';",
    `import { ${[...SPECIAL.values()].toSorted().join(', ')}, type Schema } from '../kubernetes-values.js';`,
  ];
  return `${[head.join('\n'), ...declarations.all.values()].join('\n\n')}\n`;
}
