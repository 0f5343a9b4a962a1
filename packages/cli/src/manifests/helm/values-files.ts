import { comment, toYaml } from '../files.js';

/** One entry of a chart's values. A group has `members` in place of a default and a schema. */
export type Value = { readonly about: string } & (
  | { readonly initial: unknown; readonly schema: object }
  | { readonly members: Values }
);

export type Values = Readonly<Record<string, Value>>;

function linesOf(values: Values, separator: string): string {
  const entries = Object.entries(values).map(([name, value]) => {
    if ('initial' in value) return comment(value.about) + toYaml([{ [name]: value.initial }]);
    return `${comment(value.about)}${name}:\n${linesOf(value.members, '').replace(/^(?=.)/gm, '  ')}`;
  });
  return entries.join(separator);
}

export const valuesFile = (values: Values): string => `\n${linesOf(values, '\n')}`;

/** A misspelt key is refused. Helm removes a key that is set to null, which the templates allow for all but a group. */
function schemaOf(values: Values, more: object = {}): object {
  const entries = Object.entries(values);
  const properties = entries.map(([name, value]): [string, object] => [
    name,
    { description: value.about, ...('members' in value ? schemaOf(value.members) : value.schema) },
  ]);
  return {
    type: 'object',
    additionalProperties: false,
    required: entries.flatMap(([name, value]) => ('members' in value ? name : [])),
    properties: { ...Object.fromEntries(properties), ...more },
  };
}

export function schemaFile(values: Values): string {
  const ofParentCharts = {
    global: { description: 'Helm passes this to every subchart. It is not used.', type: 'object' },
    enabled: { description: "For the condition of a parent chart's dependency.", type: 'boolean' },
  };
  const schema = { $schema: 'http://json-schema.org/draft-07/schema#', ...schemaOf(values, ofParentCharts) };
  return `${JSON.stringify(schema, undefined, 2)}\n`;
}
