import { createHash } from 'node:crypto';
import { isRecord, jsonEqual, ownValue } from '@keelson/kube';
import { text, type SlotItem, type SlotType } from './layout.js';
import { isBlank, put } from './path.js';
import { Quantity } from '@keelson/kube';

/** Values that say no more than leaving the field out: what the API server fills in, or drops. */
const implied = new Map<string, readonly unknown[]>([
  ['apiVersion', ['v1']],
  ['defaultMode', [0o644]],
  ['divisor', ['0', 0]],
  ['expirationSeconds', [3600]],
  ['failureThreshold', [0, 3]],
  ['hostPort', [0]],
  ['initialDelaySeconds', [0]],
  ['path', ['/']],
  ['periodSeconds', [0, 10]],
  ['protocol', ['TCP']],
  ['readOnly', [false]],
  ['scheme', ['HTTP']],
  ['stdin', [false]],
  ['stdinOnce', [false]],
  ['successThreshold', [0, 1]],
  ['terminationMessagePath', ['/dev/termination-log']],
  ['terminationMessagePolicy', ['File']],
  ['timeoutSeconds', [0, 1]],
  ['tty', [false]],
  ['volumeMode', ['Filesystem']],
]);

/** Fields that change what an entry does. Any other field that we did not set is left to whoever set it. */
const overrides = new Set([
  ...implied.keys(),
  'add',
  'args',
  'command',
  'items',
  'optional',
  'privileged',
  'restartPolicy',
  'subPath',
  'subPathExpr',
  'value',
  'valueFrom',
]);

/** Lists of a sidecar that other admission plugins add to, as with the service account's token. */
const sharedLists = new Set(['env', 'volumeMounts']);

/** One spelling for all that the API server treats alike: keys in order, no defaults, quantities in thousandths. */
function normalize(value: unknown, parent = ''): unknown {
  if (Array.isArray(value)) return value.map((item) => normalize(item));
  if (!isRecord(value)) return value;
  const fields: Record<string, unknown> = {};
  for (const key of Object.keys(value).sort()) {
    const field = value[key];
    if (field === undefined || field === '' || implied.get(key)?.includes(field)) continue;
    if (key === 'imagePullPolicy' && field === defaultPullPolicy(text(value['image']))) continue;
    const isQuantity = parent === 'limits' || parent === 'requests' || key === 'sizeLimit' || key === 'divisor';
    const millis =
      isQuantity && (typeof field === 'string' || typeof field === 'number')
        ? Quantity.tryParse(field)?.millis
        : undefined;
    const normal = millis === undefined ? normalize(field, key) : `${millis}m`;
    if (!isBlank(normal)) put(fields, key, normal);
  }
  return fields;
}

function defaultPullPolicy(image: string): string {
  return /:latest(@|$)/.test(image) || !/[:@][^/]*$/.test(image) ? 'Always' : 'IfNotPresent';
}

// A projection's items meet many workloads.
const known = new WeakMap<SlotItem, { readonly normal: unknown; readonly digest: string }>();

function describe(item: SlotItem): { readonly normal: unknown; readonly digest: string } {
  let description = known.get(item);
  if (!description) known.set(item, (description = { normal: normalize(item), digest: digestOf(item) }));
  return description;
}

/** Part of the stored format: a change to what this returns rolls every bound pod. */
export function digestOf(item: SlotItem): string {
  return createHash('sha256')
    .update(JSON.stringify(normalize(item)))
    .digest('hex')
    .slice(0, 10);
}

/** `digestOf` for an item that never changes. */
export function projectedDigest(item: SlotItem): string {
  return describe(item).digest;
}

/** Whether `actual` is still what we wrote. With `pruned`, a missing field is put down to the kind's schema. */
export function satisfies(type: SlotType, actual: SlotItem, wanted: SlotItem, pruned: boolean): boolean {
  if (jsonEqual(actual, wanted)) return true;
  const normal = normalize(actual);
  const goal = describe(wanted).normal;
  // A volume has one source, so any other field is a source in place of ours.
  if (type === 'volume') return covers(normal, goal, pruned) && Object.keys(actual).every((key) => key in wanted);
  return covers(normal, goal, pruned);
}

/** No field manager records a removal, so one by hand looks like a webhook's. No policy has reason to remove these. */
const essentials = ['args', 'command', 'readOnly', 'restartPolicy', 'subPath', 'volumeMounts'];

/** Whether `actual` still has the fields of `wanted` that it cannot do its job without. */
export function stillWorks(actual: SlotItem, wanted: SlotItem): boolean {
  const isSet = (value: unknown): boolean => !!value && !isBlank(value);
  return essentials.every((key) => !isSet(wanted[key]) || isSet(actual[key]));
}

function covers(actual: unknown, wanted: unknown, pruned: boolean, field = ''): boolean {
  if (Array.isArray(wanted)) {
    if (!Array.isArray(actual)) return false;
    if (sharedLists.has(field)) return wanted.every((item) => actual.some((other) => covers(other, item, pruned)));
    return actual.length === wanted.length && wanted.every((item, index) => covers(actual[index], item, pruned));
  }
  if (!isRecord(wanted) || !isRecord(actual)) return jsonEqual(actual, wanted);
  for (const key in actual) if (!Object.hasOwn(wanted, key) && isOverride(key, actual[key])) return false;
  for (const key in wanted) {
    const value = ownValue(actual, key);
    // Without its restart policy, a native sidecar is an init container that never ends.
    if (value === undefined && pruned && key !== 'restartPolicy') continue;
    if (!covers(value, wanted[key], pruned, key)) return false;
  }
  return true;
}

function isOverride(key: string, value: unknown): boolean {
  if (overrides.has(key)) return value !== false;
  return (key === 'securityContext' || key === 'capabilities') && !covers(value, {}, false);
}
