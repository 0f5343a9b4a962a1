import type { Frozen, KubeObject } from '@keelson/kube';
import type { Container, EnvVar, Volume, VolumeMount } from '@keelson/kube/kinds';
import type { WorkloadShape } from './shape.js';

/** What one binding adds to a workload. Never change one after use: what is derived from its parts is remembered. */
export interface Projection {
  readonly volumes?: Frozen<Volume[]>;
  /** Added to each chosen container. */
  readonly mounts?: Frozen<VolumeMount[]>;
  /** Added to each chosen container before its own variables, which can therefore say `$(NAME)`. */
  readonly env?: Frozen<EnvVar[]>;
  /** Give each a startup probe and no `restartPolicy`. No binding adds anything to a sidecar. */
  readonly sidecars?: Frozen<Container[]>;
  /**
   * @internal Variables to set in each sidecar, or with `null` to remove. The record leaves them out, so a replica of
   * a release that does not set them takes them for another webhook's, and neither release undoes the other's work.
   */
  readonly sidecarVariables?: Readonly<Record<string, string | null>>;
  /** Added to the pod template. */
  readonly annotations?: Readonly<Record<string, string>>;
  /** The names of the containers to bind. Default: all. */
  readonly containers?: readonly string[];
  /** Whether init containers are bound too. Default: true. */
  readonly initContainers?: boolean;
  /**
   * Puts the mounts under the directory that this variable names in each container. A container that lacks the
   * variable gets the default, which all bindings then share.
   */
  readonly mountRoot?: { readonly variable: string; readonly default: string };
}

/**
 * Matches an item that has these fields, and any others. A RegExp matches text, `undefined` a field that is absent, and
 * a list one that has a match for each of its patterns.
 */
export type ItemPattern = Readonly<Record<string, unknown>>;

interface FootprintParts {
  readonly volumes?: readonly ItemPattern[];
  readonly mounts?: readonly ItemPattern[];
  readonly env?: readonly ItemPattern[];
  /** Ordinary containers. Name only `name`, `env` and `volumeMounts`: caches keep no more of a container. */
  readonly sidecars?: readonly ItemPattern[];
}

/** What an earlier controller always added: every volume and sidecar, and every mount and variable in one container. */
export interface Footprint extends FootprintParts {
  /** What it added at times. It counts only beside the rest. */
  readonly optional?: FootprintParts;
}

/** Which state of a binding a projection was made from. A binding's `metadata` is one. */
export interface Revision {
  readonly uid?: string | undefined;
  readonly generation?: number | undefined;
  /** Orders projections that come from status, which changes within one generation. */
  readonly resourceVersion?: string | undefined;
  /** In a ledger: the UID that the workload had then, if it was stored already. A restored copy has another. */
  readonly workloadUid?: string | undefined;
  /** In a ledger: when the workload was admitted, if it was bound as it was created. It had no UID then. */
  readonly admittedAt?: string | undefined;
}

/** A binding that a workload's record names. */
export interface RecordedBinding {
  /** `Kind.group/name`, from `bindingId`. */
  readonly id: string;
  readonly revision?: Revision | undefined;
  /** Told to `keep` if the ledger lists it without a revision, as `keelson render` does. */
  readonly rendered?: boolean;
}

/** A binding that selects the workload. */
export interface Binding extends RecordedBinding {
  /** Without one, the binding keeps the entries that it has. */
  readonly projection?: Projection | undefined;
  /** The binding's creation time. In a clash the older binding wins, and then the lower id. */
  readonly created?: string | undefined;
  /** What an earlier controller of the binding's kind left in workloads. */
  readonly footprint?: Footprint | undefined;
}

export interface BindOptions {
  /**
   * The stored object that the workload replaces: admission's `oldObject`. What an update lost comes back as and where
   * it was, so that pods do not roll.
   */
  readonly previous?: Frozen<KubeObject> | undefined;
  /**
   * The workload is whole and comes from an API server, with its `managedFields`. What other mutating webhooks did to
   * the entries then stays, and only edits by hand are undone. By default, every edit is.
   */
  readonly live?: boolean | undefined;
  /** Asked about each recorded binding that is not given. True leaves its entries; by default they are removed. */
  readonly keep?: ((binding: RecordedBinding) => boolean) | undefined;
  /** Default: the built-in shape of a Pod or CronJob, and `spec.template` for any other kind. */
  readonly shape?: WorkloadShape | undefined;
  /** Whether a binding takes over the entries that match its footprint. By default they are a clash. */
  readonly adopt?: boolean | undefined;
}

export type BindOutcome =
  | { readonly state: 'bound' | 'removed' }
  /** Left as it was: as the caller asked, or because the workload was bound by a later revision. */
  | { readonly state: 'kept' | 'stale' }
  /** Nothing of the binding is in the workload. */
  | { readonly state: 'clash' | 'unsupported'; readonly message: string };

/** Why a workload was left alone. The reason suits a condition. */
export interface Skipped {
  readonly reason: 'Inherited' | 'UnsupportedShape' | 'RecordDamaged' | 'RecordTooNew';
  readonly message: string;
}

export interface BindResult<T> {
  /** The input itself unless `changed`. It shares its unchanged parts with the input. */
  readonly workload: T;
  readonly changed: boolean;
  /** By id, for each binding that was given or recorded. Empty if the workload was skipped. */
  readonly outcomes: ReadonlyMap<string, BindOutcome>;
  readonly skipped?: Skipped;
}
