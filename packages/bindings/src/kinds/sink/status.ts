import { isDnsSubdomain, type Frozen, type OwnerReference } from '@keelson/kube';
import type { ReconcileContext, Reconciled } from '@keelson/reconciler';
import { z } from 'zod';
import { parseJson } from '../../bind/index.js';
import { SinkBinding, type SinkBindingStatus } from '../../generated/sink-binding.js';

export const conditions = [
  'SinkProvided',
  'TrustBundlePropagated',
  'OIDCIdentityCreated',
  'OIDCTokenSecretCreated',
] as const;
export type Context = ReconcileContext<(typeof conditions)[number]>;
export type Resolving = Reconciled<SinkBinding>;

/** Failures are not thrown, because the queue's growing back-off could outlast a token. */
export const RETRY_MS = 10_000;

/** In `status.annotations`, the only place where Knative's CRD keeps a field of ours. */
const BUNDLES = 'bindings.keelson.dev/trust-bundles';
const bundlesFormat = z.object({ version: z.literal(1), names: z.array(z.string().refine(isDnsSubdomain)) });

export function storedBundles(status: Frozen<SinkBindingStatus> | undefined): string[] {
  return bundlesFormat.safeParse(parseJson(status?.annotations?.[BUNDLES])).data?.names ?? [];
}

export function storeBundles(status: SinkBindingStatus, names: readonly string[]): void {
  const { [BUNDLES]: _former, ...annotations } = status.annotations ?? {};
  if (names.length > 0) annotations[BUNDLES] = JSON.stringify({ version: 1, names: names.toSorted() });
  status.annotations = Object.keys(annotations).length > 0 ? annotations : undefined;
}

export function asOwner({ metadata: { name, uid } }: Resolving): OwnerReference {
  return { apiVersion: SinkBinding.apiVersion, kind: SinkBinding.kind, name, uid };
}
