import { isRecord, jsonEqual, messageOf, ownValue } from '@keelson/kube';
import { Ajv, type ErrorObject, type ValidateFunction } from 'ajv';
import type { Resource } from './catalog.js';
import { cause, NotModelledError, type Cause } from './failures.js';
import { itemStep } from './field-set.js';
import { ANYTHING, fieldOf, type Schema } from './schema.js';
import type { Stored } from './types.js';

const AS_THEY_ARE = new Set(
  'type required pattern multipleOf minLength maxLength minItems maxItems minProperties maxProperties enum'.split(' '),
);

/** From the OpenAPI dialect of CRDs to JSON Schema. */
function translate(schema: unknown): unknown {
  if (!isRecord(schema)) return schema;
  const result = Object.fromEntries(Object.entries(schema).filter(([key]) => AS_THEY_ARE.has(key)));
  if (schema['x-kubernetes-int-or-string']) result['type'] = ['integer', 'string'];
  if (schema['nullable'] && result['type']) result['nullable'] = true;
  result[schema['exclusiveMinimum'] ? 'exclusiveMinimum' : 'minimum'] = schema['minimum'];
  result[schema['exclusiveMaximum'] ? 'exclusiveMaximum' : 'maximum'] = schema['maximum'];
  for (const key of ['items', 'additionalProperties', 'not']) result[key] = translate(schema[key]);
  for (const key of ['allOf', 'anyOf', 'oneOf']) result[key] = (schema[key] as unknown[] | undefined)?.map(translate);
  const fields = Object.entries(isRecord(schema['properties']) ? schema['properties'] : {});
  if (fields.length > 0)
    result['properties'] = Object.fromEntries(fields.map(([key, field]) => [key, translate(field)]));
  return result;
}

const validators = new WeakMap<Resource, ValidateFunction>();

function validatorOf(resource: Resource): ValidateFunction {
  let validator = validators.get(resource);
  if (validator) return validator;
  const ajv = new Ajv({
    allErrors: true,
    strict: false,
    meta: false,
    validateSchema: false,
    ownProperties: true,
    unicodeRegExp: false,
  });
  try {
    validator = ajv.compile(translate(resource.schema) as object);
  } catch (error) {
    throw new NotModelledError(`the schema of ${resource.kind.kind} (${messageOf(error)})`);
  }
  validators.set(resource, validator);
  return validator;
}

const stepsOf = ({ instancePath }: ErrorObject): string[] =>
  instancePath
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));

const valueAt = (object: unknown, steps: string[]): unknown =>
  steps.reduce((part, step) => ownValue((part ?? undefined) as Record<string, unknown> | undefined, step), object);

function causeOf(error: ErrorObject): Cause {
  const { keyword, params, message } = error;
  const steps = [...stepsOf(error), ...(keyword === 'required' ? [params['missingProperty'] as string] : [])];
  const field = steps
    .map((step) => (/^\d+$/.test(step) ? `[${step}]` : `.${step}`))
    .join('')
    .slice(1);
  if (keyword === 'required') return cause('Required', field);
  if (keyword === 'enum')
    return cause('NotSupported', field, `supported values: ${JSON.stringify(params['allowedValues'])}`);
  return cause(keyword === 'type' ? 'TypeInvalid' : keyword === 'maxLength' ? 'TooLong' : 'Invalid', field, message);
}

/** Items of sets and keyed lists that occur twice. */
export function duplicates(value: unknown, schema: Schema, at = ''): Cause[] {
  if (schema === ANYTHING) return [];
  if (isRecord(value))
    return Object.keys(value).flatMap((key) => duplicates(value[key], fieldOf(schema, key), at ? `${at}.${key}` : key));
  if (!Array.isArray(value)) return [];
  const steps =
    (schema['x-kubernetes-list-type'] ?? 'atomic') === 'atomic' ? [] : value.map((item) => itemStep(item, schema));
  return value.flatMap((item, index) =>
    steps.length > 0 && steps.indexOf(steps[index] ?? '') < index
      ? [cause('Duplicate', `${at}[${index}]`)]
      : duplicates(item, schema.items ?? ANYTHING, `${at}[${index}]`),
  );
}

/** A value that was stored already is not judged again. */
export function schemaProblems(resource: Resource, object: Stored, old?: Stored): Cause[] {
  const validate = validatorOf(resource);
  const errors = validate(object) ? [] : (validate.errors ?? []);
  const fresh = errors.filter(
    (error) => !old || !jsonEqual(valueAt(old, stepsOf(error)), valueAt(object, stepsOf(error))),
  );
  return [...fresh.map(causeOf), ...duplicates({ ...object, metadata: undefined }, resource.schema)];
}
