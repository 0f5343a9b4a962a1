import { stringifyJson, type KubeObject } from '@keelson/kube';
import type { CustomResourceDefinition, JSONSchemaProps } from '@keelson/kube/kinds';

type Version = CustomResourceDefinition['spec']['versions'][number];

/** A type with more fields than this and no description of any, such as an embedded Pod template, takes one row. */
const MAX_UNDESCRIBED_FIELDS = 16;
const LIMITS = ['minimum', 'maximum', 'minLength', 'maxLength', 'minItems', 'maxItems', 'pattern'] as const;

/** A description is text, and nothing in it may end a cell or turn into markup. Code in backticks stays code. */
function text(words: string): string {
  const escape = (part: string, at: number): string =>
    part.replace(at % 2 === 1 ? /\|/g : /[\\`*_[\]<>|&~#]|^[-+=]|(?<=^\d+)[.)]/g, '\\$&');
  return words
    .trim()
    .replace(/\s+/g, ' ')
    .split(/(`[^`\\]+`)/)
    .map(escape)
    .join('');
}

function code(value: string): string {
  const longest = Math.max(0, ...Array.from(value.matchAll(/`+/g), ([run]) => run.length));
  const [fence, space] = ['`'.repeat(longest + 1), longest > 0 ? ' ' : ''];
  return `${fence}${space}${value.replace(/\s/g, ' ').replaceAll('|', '\\|')}${space}${fence}`;
}

const valuesOf = ({ additionalProperties }: JSONSchemaProps): JSONSchemaProps | undefined =>
  typeof additionalProperties === 'object' ? additionalProperties : undefined;

function typeOf(schema: JSONSchemaProps): string {
  const values = valuesOf(schema);
  if (schema.items) return `list of ${typeOf(schema.items)}`;
  if (values) return `map of ${typeOf(values)}`;
  return schema['x-kubernetes-int-or-string'] ? 'integer or string' : text(schema.type ?? 'any');
}

function notesOf(schema: JSONSchemaProps): string {
  const json = (value: unknown): string => code(stringifyJson(value));
  // The range of an integer type is no limit worth a mention.
  const stated = LIMITS.filter(
    (name) => schema[name] !== undefined && !(Math.abs(Number(schema[name])) >= 2 ** 31 - 1),
  );
  const limits = stated.map((name) => `${name} ${code(String(schema[name]))}`);
  const choices = schema.enum ?? schema.items?.enum;
  const rules = schema['x-kubernetes-validations']?.map(
    ({ rule, message }) => `Rule: ${message ? text(message) : code(rule)}`,
  );
  const notes = [
    schema.description && text(schema.description),
    choices && `One of ${choices.map(json).join(', ')}`,
    schema.default !== undefined && `Default: ${json(schema.default)}`,
    limits.length > 0 && `Limits: ${limits.join(', ')}`,
    ...(rules ?? []),
  ];
  return notes.flatMap((note) => (note ? note.replace(/(?<![.!?])$/, '.') : [])).join(' ');
}

interface Field {
  readonly path: string;
  readonly schema: JSONSchemaProps;
  readonly required: boolean;
}

function directFieldsOf(schema: JSONSchemaProps, path: string): Field[] {
  const values = valuesOf(schema);
  if (schema.items) return directFieldsOf(schema.items, `${path}[]`);
  if (values) return directFieldsOf(values, `${path}.*`);
  return Object.entries(schema.properties ?? {}).map(([name, field]) => ({
    path: path ? `${path}.${name}` : name,
    schema: field,
    required: !!schema.required?.includes(name) && field.default === undefined,
  }));
}

const allFieldsOf = ({ schema, path }: Field): Field[] =>
  directFieldsOf(schema, path).flatMap((field) => [field, ...allFieldsOf(field)]);

/** A field's row, and those of the fields inside it. */
function rowsOf(field: Field): string[] {
  const { path, schema, required } = field;
  const inner = allFieldsOf(field);
  const isFolded =
    path.includes('.') && inner.length > MAX_UNDESCRIBED_FIELDS && !inner.some((one) => one.schema.description);
  const notes = [notesOf(schema), isFolded && `\`kubectl explain\` lists its ${inner.length} fields.`]
    .filter(Boolean)
    .join(' ');
  const row = `| ${code(path)} | ${typeOf(schema)} | ${required ? 'yes' : ''} | ${notes} |`;
  return [row, ...(isFolded ? [] : directFieldsOf(schema, path).flatMap(rowsOf))];
}

function versionSection(
  { spec }: CustomResourceDefinition,
  { name, schema, deprecated, deprecationWarning }: Version,
): string[] {
  const root = schema?.openAPIV3Schema ?? {};
  const rows = directFieldsOf(root, '')
    .filter(({ path }) => !['apiVersion', 'kind', 'metadata'].includes(path))
    .flatMap(rowsOf);
  const { kind, plural, shortNames = [] } = spec.names;
  const names = [plural, ...shortNames].map(code).join(', ');
  return [
    `## ${text(kind)} (${text(`${spec.group}/${name}`)})`,
    ...(deprecated ? [`**Deprecated.** ${text(deprecationWarning ?? '')}`.trim()] : []),
    ...(notesOf(root) ? [notesOf(root)] : []),
    `${spec.scope === 'Cluster' ? 'Cluster-scoped' : 'Namespaced'}. For kubectl: ${names}.`,
    ...(rows.length > 0
      ? [['| Field | Type | Required | Description |', '| --- | --- | --- | --- |', ...rows].join('\n')]
      : []),
  ];
}

/** A Markdown page with a table of fields for each served version of each CRD. */
export function referenceOf(program: string, crds: readonly KubeObject[]): string {
  const byName = new Map(crds.map((crd) => [crd.metadata.name, crd as CustomResourceDefinition]));
  const sections = [...byName]
    .toSorted(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([, crd]) =>
      crd.spec.versions.filter(({ served }) => served).flatMap((version) => versionSection(crd, version)),
    );
  return `${[`# The kinds of ${text(program)}`, ...sections].join('\n\n')}\n`;
}
