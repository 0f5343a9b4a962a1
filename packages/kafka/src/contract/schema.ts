import { PermanentError } from '@keelson/reconciler';
import { ExactNumber, isFields, type Fields } from './exact-json.js';

/** A scalar, a map of strings, an enum by its default, a list, or a message. */
type Type = 'string' | 'bool' | Integer | 'map' | { readonly default: string } | readonly [Type] | (() => Message);
type Integer = keyof typeof LARGEST;
export type Message = Readonly<Record<string, Type>>;

const LARGEST = { int32: 2n ** 31n - 1n, uint32: 2n ** 32n - 1n, uint64: 2n ** 64n - 1n };

/** Protobuf parsers refuse messages that nest 100 deep, and the whole contract with them. */
const DEEPEST = 90;

const strings = (...names: string[]): Message => Object.fromEntries(names.map((name) => [name, 'string']));
const empty = (): Message => ({});
const attributes = (): Message => ATTRIBUTES;
const reference = (): Message => REFERENCE;
const egressConfig = (): Message => EGRESS_CONFIG;
const dialect = (): Message => DIALECT;

const ATTRIBUTES: Message = { attributes: 'map' };
const REFERENCE = strings('uuid', 'namespace', 'name', 'version', 'kind', 'groupVersion');
const DIALECT: Message = {
  exact: attributes,
  prefix: attributes,
  suffix: attributes,
  all: () => ({ filters: [dialect] }),
  any: () => ({ filters: [dialect] }),
  not: () => ({ filter: dialect }),
  cesql: () => ({ expression: 'string' }),
};
const EGRESS_CONFIG: Message = {
  ...strings('deadLetter', 'deadLetterCACerts', 'deadLetterAudience', 'format'),
  retry: 'uint32',
  backoffPolicy: { default: 'Exponential' },
  backoffDelay: 'uint64',
  timeout: 'uint64',
};

export const EGRESS: Message = {
  ...strings('uid', 'consumerGroup', 'destination', 'destinationCACerts', 'destinationAudience'),
  ...strings('replyUrl', 'replyUrlCACerts', 'replyUrlAudience', 'oidcServiceAccountName'),
  replyToOriginalTopic: empty,
  discardReply: empty,
  filter: attributes,
  dialectedFilter: [dialect],
  egressConfig,
  deliveryOrder: { default: 'UNORDERED' },
  keyType: { default: 'String' },
  vReplicas: 'int32',
  featureFlags: () => ({ enableRateLimiter: 'bool', enableOrderedExecutorMetrics: 'bool' }),
  reference,
};

export const INGRESS: Message = {
  ...strings('path', 'host', 'audience'),
  contentMode: { default: 'BINARY' },
  eventPolicies: [() => ({ tokenMatchers: [() => ({ exact: attributes, prefix: attributes })], filters: [dialect] })],
  // Knative has replaced this with `featureFlags`. Being listed takes it out of a stored entry.
  enableAutoCreateEventTypes: 'bool',
};

/** Without `egresses`, which are entries of their own. */
export const RESOURCE: Message = {
  ...strings('uid', 'bootstrapServers'),
  topics: ['string'],
  ingress: () => INGRESS,
  egressConfig,
  absentAuth: empty,
  authSecret: reference,
  multiAuthSecret: () => ({ protocol: { default: 'PLAINTEXT' }, references: [() => ({ reference })] }),
  cloudEventOverrides: () => ({ extensions: 'map' }),
  reference,
  featureFlags: () => ({ enableEventTypeAutocreate: 'bool' }),
};

const isList = (type: Type): type is readonly [Type] => Array.isArray(type);
const isScalar = (value: unknown): boolean => typeof value !== 'object' || value instanceof ExactNumber;

/** The value of an integer field, which may be written as a number or as a string, if it is in range. */
export function integerOf(value: unknown, type: Integer): bigint | undefined {
  const text = value instanceof ExactNumber ? value.text : typeof value === 'number' ? String(value) : value;
  if (typeof text !== 'string' || !/^-?\d+(\.\d+)?(e[-+]?\d+)?$/i.test(text)) return undefined;
  const integer = /^-?\d+$/.test(text) ? BigInt(text) : Number.isInteger(+text) ? BigInt(+text) : undefined;
  const least = type === 'int32' ? -LARGEST.int32 - 1n : 0n;
  return integer !== undefined && integer >= least && integer <= LARGEST[type] ? integer : undefined;
}

/** Whether a value has the shape of its type. It errs towards yes, since what fails is thrown away. */
export function isReadable(type: Type, value: unknown): boolean {
  if (value === undefined || value === null) return true;
  if (isList(type)) return Array.isArray(value) && value.every((item) => item !== null && isReadable(type[0], item));
  if (typeof type === 'function')
    return isFields(value) && Object.entries(type()).every(([name, field]) => isReadable(field, value[name]));
  if (type === 'map') return isFields(value) && Object.values(value).every(isScalar);
  if (type === 'bool') return typeof value === 'boolean' || value === 'true' || value === 'false';
  if (type === 'string' || typeof type === 'object') return isScalar(value);
  return integerOf(value, type) !== undefined;
}

/** Canonical proto3 JSON for `wanted`, with the fields of `stored` that the schema does not have. */
export function encode(message: Message, wanted: object, stored?: unknown, depth = 0): Fields {
  if (depth > DEEPEST) throw new PermanentError('The filters are nested too deeply for the data plane. Flatten them.');
  const old = isFields(stored) ? stored : {};
  const known = Object.entries(message).flatMap(([name, type]): [string, unknown][] => {
    const value = (wanted as Fields)[name];
    const encoded = value === undefined ? undefined : encodeValue(name, type, value, old[name], depth);
    return encoded === undefined || isDefault(type, encoded) ? [] : [[name, encoded]];
  });
  return Object.fromEntries([...known, ...Object.entries(old).filter(([name]) => !Object.hasOwn(message, name))]);
}

function encodeValue(name: string, type: Type, value: unknown, stored: unknown, depth: number): unknown {
  if (isList(type)) {
    const old: readonly unknown[] = Array.isArray(stored) ? stored : [];
    return (value as unknown[]).map((item, index) => encodeValue(name, type[0], item, old[index], depth));
  }
  if (typeof type === 'function') return encode(type(), value as object, stored, depth + 1);
  if (type === 'map') return { ...(value as Fields) };
  if (type === 'string' || type === 'bool' || typeof type === 'object') return value;
  // One number out of range would make the data plane refuse the whole contract.
  const integer = integerOf(value, type);
  if (integer !== undefined) return type === 'uint64' ? String(integer) : Number(integer);
  throw new PermanentError(`"${name}" is ${JSON.stringify(value)}. Give a whole number from 0 to ${LARGEST[type]}.`);
}

function isDefault(type: Type, value: unknown): boolean {
  if (isList(type) || type === 'map') return Object.keys(value as object).length === 0;
  if (typeof type === 'object') return value === type.default;
  return value === '' || value === false || value === (type === 'uint64' ? '0' : 0);
}
