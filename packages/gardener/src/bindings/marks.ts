import type { Frozen, Kind, ObjectMeta } from '@keelson/kube';
import { Quota, WorkloadIdentity } from '../kinds/index.js';
import { BINDING_FINALIZER, providerTypesOf, bindingTypes, type Binding, type BindingType } from './binding-types.js';

/** What older Gardener put on credentials. Its Seed and backup controllers use the same name for Secrets of theirs. */
const OLD_FINALIZER = 'gardener.cloud/gardener';
const PROVIDER = 'provider.shoot.gardener.cloud/';

export type Marks = Frozen<Pick<ObjectMeta, 'finalizers' | 'labels' | 'deletionTimestamp'>>;

/** The bindings that refer to an object. */
export interface Referrers {
  /** These need its marks: they are not being deleted, or Shoots use them. */
  readonly needing: readonly Frozen<Binding>[];
  /** These are being deleted. gardener-controller-manager may be taking their marks off, so those are kept but never put back. */
  readonly leaving: readonly Frozen<Binding>[];
  /** The kinds that are not served. Their bindings may well be stored, so what they marked stays. */
  readonly unknown: readonly BindingType[];
}

export interface MarkChange {
  /** Absent if they stay as they are. */
  readonly finalizers?: readonly string[];
  readonly labels: Readonly<Record<string, 'true' | null>>;
  /** Whether it takes away protection or a label. */
  readonly releases: boolean;
}

/** One label that the API server refuses would keep the finalizer from being written with it. */
export const fitsLabel = (type: string): boolean => /^[a-z\d]([\w.-]{0,61}[a-z\d])?$/i.test(type);

const carries = ({ finalizers, labels }: Marks, { finalizer, label }: BindingType): boolean =>
  !!finalizers?.includes(finalizer) || labels?.[label] !== undefined;

/** Whether only a binding's reference shows that the old finalizer is there for its sake. */
export const isUnclaimed = (marks: Marks): boolean =>
  !!marks.finalizers?.includes(OLD_FINALIZER) && !bindingTypes.some((bindingType) => carries(marks, bindingType));

const typesOf = (bindings: readonly Frozen<Binding>[]): BindingType[] =>
  bindingTypes.filter(({ kind }) => bindings.some((binding) => binding.kind === kind.kind));

function finalizersFor(
  { finalizers = [], deletionTimestamp }: Marks,
  using: BindingType[],
  kept: BindingType[],
): string[] {
  const missing = using.map(({ finalizer }) => finalizer).filter((name) => !finalizers.includes(name));
  // An object that is being deleted takes no new finalizer, so those that it has must do.
  if (deletionTimestamp && missing.length > 0) return [...finalizers];
  const spare = bindingTypes.filter((bindingType) => !using.includes(bindingType) && !kept.includes(bindingType));
  // Beside a current finalizer, the old one is someone else's.
  const isReplaced = bindingTypes.some(({ finalizer }) => finalizers.includes(finalizer));
  const dropsOld = !isReplaced && (missing.length > 0 || kept.length === 0);
  const dropped = [...spare.map(({ finalizer }) => finalizer), ...(dropsOld ? [OLD_FINALIZER] : [])];
  return [...finalizers.filter((name) => !dropped.includes(name)), ...missing];
}

/** What to change so that an object's finalizers and labels say who needs it. Nothing, if they do. */
export function changeOf(kind: Kind, marks: Marks, { needing, leaving, unknown }: Referrers): MarkChange | undefined {
  // A binding that only others' finalizers keep could be waiting for this object to go.
  const holding = leaving.filter(({ metadata }) => metadata.finalizers?.includes(BINDING_FINALIZER));
  const marking = isUnclaimed(marks) ? [...needing, ...holding] : needing;
  const using = typesOf(marking);
  if (using.length === 0 && !bindingTypes.some((bindingType) => carries(marks, bindingType))) return undefined;
  const unserved = unknown.filter((bindingType) => carries(marks, bindingType));
  const { finalizers: before = [], labels: present = {} } = marks;

  const hasProviders = kind !== Quota && kind !== WorkloadIdentity;
  const labelsOf = (bindings: readonly Frozen<Binding>[]): string[] => [
    ...typesOf(bindings).map(({ label }) => label),
    ...(hasProviders ? bindings.flatMap(providerTypesOf).filter(fitsLabel) : []).map((type) => PROVIDER + type),
  ];
  const wanted = labelsOf(marking);
  // Gardener's admission webhook puts back the provider label of every binding that exists.
  const staying = [...wanted, ...labelsOf(leaving), ...unserved.map(({ label }) => label)];
  const isOurs = (key: string): boolean =>
    key.startsWith(PROVIDER) ? hasProviders && unserved.length === 0 : bindingTypes.some(({ label }) => label === key);
  const stale = Object.keys(present).filter((key) => isOurs(key) && !staying.includes(key));
  const labels = Object.fromEntries<'true' | null>([
    ...wanted.filter((key) => present[key] !== 'true').map((key) => [key, 'true'] as const),
    ...stale.map((key) => [key, null] as const),
  ]);

  const after = kind === Quota ? before : finalizersFor(marks, using, [...unserved, ...typesOf(holding)]);
  const same = after.join() === before.join();
  if (same && Object.keys(labels).length === 0) return undefined;
  const releases = stale.length > 0 || before.some((name) => name !== OLD_FINALIZER && !after.includes(name));
  return { ...(!same && { finalizers: after }), labels, releases };
}
