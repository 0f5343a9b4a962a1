import { isRecord, ownValue, type Frozen, type KubeObject } from '@keelson/kube';
import { getsKey, hasKey, FieldOwnership } from './field-ownership.js';
import { OWNER_ANNOTATION } from './annotations.js';

/** A field of a child that an apply might change, with its stored value and whether our field manager owns it. */
export interface Difference {
  readonly path: string;
  readonly stored: unknown;
  readonly owned: boolean;
}

/** Most built-in kinds do not store zero values, because their Go types are marked `omitempty`. */
function isZero(value: unknown): boolean {
  if (Array.isArray(value)) return value.length === 0;
  return isRecord(value) ? Object.values(value).every(isZero) : !value;
}

/** Whether `stored` has every desired value. It may have further fields, but no further list items. */
function contains(stored: unknown, desired: unknown): boolean {
  if (desired === undefined || desired === null) return true;
  if (stored === undefined) return isZero(desired);
  if (Array.isArray(desired)) {
    return (
      Array.isArray(stored) &&
      stored.length === desired.length &&
      desired.every((item, at) => contains(stored[at], item))
    );
  }
  if (!isRecord(desired)) return stored === desired;
  return isRecord(stored) && Object.keys(desired).every((key) => contains(ownValue(stored, key), desired[key]));
}

/** In `managedFields`, a struct whose fields were all removed looks like an atomic one. Its missing fields reveal it. */
function lacksField(stored: unknown, desired: unknown): boolean {
  if (!isRecord(desired)) return false;
  return Object.entries(desired).some(
    ([key, value]) => (value ?? undefined) !== undefined && !(isRecord(stored) && Object.hasOwn(stored, key)),
  );
}

function compareItems(
  path: string,
  stored: unknown[],
  desired: unknown[],
  ownership: FieldOwnership,
  into: Difference[],
): void {
  const ours = ownership.items().filter((item) => item.ownership.isOurs);
  const order: number[] = [];
  let previous = -1;
  for (const [at, item] of desired.entries()) {
    const owned = ours.find((candidate) => getsKey(item, candidate));
    const found = owned ? stored.filter((candidate) => hasKey(candidate, owned.key)) : stored;
    if (!owned || found.length !== 1) {
      into.push({ path: `${path}[${at}]`, stored: found, owned: !!owned });
      continue;
    }
    const position = stored.indexOf(found[0]);
    if (position < previous) order.push(at);
    previous = position;
    compare(`${path}[${at}]`, found[0], item, owned.ownership, into);
  }
  if (order.length > 0) into.push({ path, stored: order, owned: true });
}

function compare(path: string, stored: unknown, desired: unknown, ownership: FieldOwnership, into: Difference[]): void {
  if (desired === undefined || desired === null) return;
  if (ownership.isGranular && isRecord(desired) && isRecord(stored ?? {})) {
    for (const key of Object.keys(desired)) {
      compare(
        `${path}.${key}`,
        isRecord(stored) ? ownValue(stored, key) : undefined,
        desired[key],
        ownership.field(key),
        into,
      );
    }
  } else if (ownership.isGranular && Array.isArray(desired) && Array.isArray(stored)) {
    compareItems(path, stored, desired, ownership, into);
  } else if (ownership.isOurs) {
    if (!contains(stored, desired) || lacksField(stored, desired)) into.push({ path, stored, owned: true });
  } else {
    // Applying an empty list of type map or set leaves no entry in `managedFields`, so not owning it is no difference.
    const claimsNothing = Array.isArray(desired) && desired.length === 0 && stored === undefined;
    if (!claimsNothing) into.push({ path, stored, owned: false });
  }
}

/**
 * The fields that an apply might change. If there are none, the apply can safely be skipped, because:
 *
 * - The server takes a field from us when anyone else changes it, and an atomic field whole. So what we still own is as
 *   our last apply left it, and anything further inside it came from defaults or admission.
 * - The `keelson.dev/child` annotation is one of those fields. Its digest shows that the last apply named the same fields as this one.
 * - Their values, and the order of list items, are compared here.
 */
export function differences(stored: Frozen<KubeObject>, desired: KubeObject, manager: string): Difference[] {
  const { apiVersion: _version, kind: _kind, metadata, ...content } = desired;
  const { labels, annotations, finalizers, ownerReferences } = metadata;
  // A missing owner annotation, as on children of the first release, is added with the next write and causes none.
  const named =
    stored.metadata.annotations?.[OWNER_ANNOTATION] === undefined
      ? { ...annotations, [OWNER_ANNOTATION]: undefined }
      : annotations;
  const ownership = FieldOwnership.of(stored, manager);
  const found: Difference[] = [];
  for (const [key, value] of Object.entries({ labels, annotations: named, finalizers, ownerReferences }))
    compare(`metadata.${key}`, Reflect.get(stored.metadata, key), value, ownership.field('metadata').field(key), found);
  for (const [key, value] of Object.entries(content))
    compare(key, Reflect.get(stored, key), value, ownership.field(key), found);
  return found;
}
