import type { Token } from '@keelson/injection';
import type { Frozen, ObjectMeta } from '@keelson/kube';
import { uriResolver, type Address, type UriResolver } from '@keelson/tracker';
import type { Egress, EgressConfig } from '../contract/index.js';
import type { DeadLetterStatus, DeliverySpec } from '../kinds/index.js';
import { SpecError } from '../problem.js';

const ORDER = 'kafka.eventing.knative.dev/delivery.order';
/** The data plane reads `retry` into a Java int. */
const MAX_RETRIES = 2 ** 31 - 1;

const DAY = 86_400_000;
const UNIT_MS = [365.2425 * DAY, (365.2425 / 12) * DAY, 7 * DAY, DAY, 3_600_000, 60_000, 1000];
const amounts = (units: string): string => units.replaceAll(/./g, (unit) => `(?:(\\d+(?:[.,]\\d+)?)${unit})?`);
const DURATION = new RegExp(`^P(?!$)${amounts('YMWD')}(?:T(?!$)${amounts('HMS')})?$`);

/** Resolves subscribers and dead-letter sinks. As in Knative, they may be of any kind and in any namespace. */
export const destinations: Token<UriResolver> = uriResolver({
  kinds: [
    { group: 'serving.knative.dev', plural: 'services' },
    { group: 'serving.knative.dev', plural: 'routes' },
    { group: 'eventing.knative.dev', plural: 'brokers' },
    { group: 'eventing.knative.dev', plural: 'kafkasinks' },
    { group: 'messaging.knative.dev', plural: 'channels' },
  ],
  otherKinds: true,
  crossNamespace: true,
  watch: 'namespace',
});

function refuse(field: keyof DeliverySpec, value: unknown, fix: string): never {
  throw new SpecError('InvalidDelivery', `spec.delivery.${field} is ${JSON.stringify(value)}. Give ${fix}.`);
}

function millisecondsOf(field: 'backoffDelay' | 'timeout', text: string): number {
  const parts = typeof text === 'string' ? DURATION.exec(text) : null;
  const total = UNIT_MS.reduce((sum, unit, at) => sum + unit * Number(parts?.[at + 1]?.replace(',', '.') ?? 0), 0);
  if (parts && Number.isSafeInteger(Math.round(total))) return Math.round(total);
  return refuse(field, text, 'an ISO 8601 duration, such as "PT0.5S"');
}

function retriesOf({ retry, backoffPolicy, backoffDelay }: Frozen<DeliverySpec>, defaultDelayMs: number): EgressConfig {
  if (retry === undefined) return {};
  if (!Number.isInteger(retry) || retry < 0 || retry > MAX_RETRIES)
    refuse('retry', retry, `a whole number from 0 to ${MAX_RETRIES}`);
  if (backoffPolicy !== undefined && backoffPolicy !== 'linear' && backoffPolicy !== 'exponential')
    refuse('backoffPolicy', backoffPolicy, '"linear" or "exponential"');
  return {
    retry,
    backoffPolicy: backoffPolicy === 'linear' ? 'Linear' : 'Exponential',
    backoffDelay: backoffDelay === undefined ? defaultDelayMs : millisecondsOf('backoffDelay', backoffDelay),
  };
}

function formatOf({ format }: Frozen<DeliverySpec>): EgressConfig {
  if (format === undefined) return {};
  return format === 'json' || format === 'binary' ? { format } : refuse('format', format, '"json" or "binary"');
}

/** `sink` is the address of the spec's dead-letter sink. Throws a `SpecError`. */
export function egressConfigOf(
  delivery: Frozen<DeliverySpec> | undefined,
  sink: Address | undefined,
  defaultDelayMs: number,
): EgressConfig | undefined {
  const spec: Frozen<DeliverySpec> = Object.fromEntries(
    Object.entries(delivery ?? {}).filter(([, value]) => value !== null),
  );
  if (!sink && [spec.retry, spec.timeout, spec.format].every((value) => value === undefined)) return undefined;
  return {
    ...(sink && { deadLetter: sink.url, deadLetterCACerts: sink.CACerts, deadLetterAudience: sink.audience }),
    ...retriesOf(spec, defaultDelayMs),
    ...formatOf(spec),
    ...(spec.timeout !== undefined && { timeout: millisecondsOf('timeout', spec.timeout) }),
  };
}

/** Has all three fields, so that assigning it to a status also removes those of an earlier sink. */
export const deadLetterStatusOf = (sink: Address | undefined): DeadLetterStatus => ({
  deadLetterSinkUri: sink?.url,
  deadLetterSinkCACerts: sink?.CACerts,
  deadLetterSinkAudience: sink?.audience,
});

export function deliveryOrderOf({
  annotations,
}: Pick<ObjectMeta, 'annotations'>): NonNullable<Egress['deliveryOrder']> {
  const text = annotations?.[ORDER] ?? 'unordered';
  const order = text.toUpperCase();
  if (order === 'ORDERED' || order === 'UNORDERED') return order;
  throw new SpecError('InvalidDeliveryOrder', `The annotation ${ORDER} is "${text}". Give "ordered" or "unordered".`);
}
