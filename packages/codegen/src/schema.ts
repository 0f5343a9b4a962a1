import type { Field } from './field.js';

/** The parts of an OpenAPI schema that bear on types. */
export interface Schema {
  readonly type?: string;
  readonly description?: string;
  readonly nullable?: boolean;
  readonly default?: unknown;
  readonly enum?: readonly unknown[];
  readonly required: readonly string[];
  readonly properties: ReadonlyMap<string, Schema>;
  readonly items?: Schema;
  /** The schema of a map's values. */
  readonly values?: Schema;
  readonly oneOf: readonly Schema[];
  readonly anyOf: readonly Schema[];
  readonly intOrString?: boolean;
  readonly embedded?: boolean;
  /** Whether fields that are not declared are kept. */
  readonly open?: boolean;
  /** Whether `required` is all that this schema asks of a value. */
  readonly onlyRequires?: boolean;
}

export function parseSchema(field: Field): Schema {
  if (field.get('$ref').present) throw field.get('$ref').refusal('is not allowed in a CRD. Write the schema in place.');
  const [properties, additional] = [field.get('properties'), field.get('additionalProperties')];
  const members = new Map(properties.keys().map((key) => [key, parseSchema(properties.get(key))]));
  const values = field.get('enum').list();
  return {
    type: field
      .get('type')
      .optional((type) =>
        type.text(
          'object, array, string, integer, number or boolean',
          /^(object|array|string|integer|number|boolean|)$/,
        ),
      ),
    description: field.get('description').optional((text) => text.text()),
    nullable: field.get('nullable').flag(),
    default: field.get('default').value ?? undefined,
    enum: values.length > 0 ? values.map(({ value }) => value) : undefined,
    required: field
      .get('required')
      .list()
      .map((name) => name.text()),
    properties: members,
    items: field.get('items').optional(parseSchema),
    values: typeof additional.value === 'boolean' ? undefined : additional.optional(parseSchema),
    oneOf: field.get('oneOf').list().map(parseSchema),
    anyOf: field.get('anyOf').list().map(parseSchema),
    intOrString: field.get('x-kubernetes-int-or-string').flag(),
    embedded: field.get('x-kubernetes-embedded-resource').flag(),
    open: field.get('x-kubernetes-preserve-unknown-fields').flag() || additional.value === true,
    onlyRequires:
      field.keys().every((key) => key === 'required' || key === 'properties') &&
      properties.keys().every((key) => properties.get(key).keys().length === 0),
  };
}
