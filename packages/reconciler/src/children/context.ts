import type { ClientWith } from '@keelson/injection';
import type { Cluster, Frozen, Kind, KubeObject } from '@keelson/kube';
import type { Lister } from '@keelson/tracker';
import type { ActiveRun } from '../controller/run.js';

export type StoredObject = Frozen<KubeObject>;

/** What the server made of the last apply of a child. Both are digests. They keep the same requests from being repeated. */
export interface ApplyResult {
  /** How the stored child differs from what was sent, as when `0.5` CPU becomes `500m` or admission changes an image. */
  readonly rewritten?: string | undefined;
  /** The desired child, the stored child and the error, if the apply was invalid and no removal of additions helped. */
  readonly rejected?: string;
}

/** The children of one kind that the server rewrote or rejected, by UID. */
export type AppliedChildren = Map<string | undefined, ApplyResult>;

/** What one run has done with the children of one kind. All its `children` tokens of that kind share this. */
export interface RunChildren {
  /** The key of each child that the run has applied, with the server's reply if that took a write. */
  readonly applied: Map<string, StoredObject | undefined>;
  /** The UIDs that the run's first `list()` returned. */
  listed?: ReadonlySet<string | undefined>;
  /** Whether the other children are deleted when the run ends. A `set` requests that, and a failed `set` cancels it. */
  pruning?: 'requested' | 'cancelled';
  cleanUpDeferred?: boolean;
  /** The run's one live check that its owner still exists. */
  ownerCheck?: Promise<void>;
}

/** What the `children` of one run work with. */
export interface ChildrenContext {
  readonly kind: Kind;
  readonly run: ActiveRun | undefined;
  readonly cluster: Cluster;
  readonly blockOwnerDeletion: boolean;
  readonly optional: boolean | undefined;
  readonly replace: 'orphan' | 'cascade' | undefined;
  /** For what a replaced child leaves as orphans, where that is known. */
  readonly dependents: ClientWith<KubeObject, 'list' | 'patch'> | undefined;
  /** The program's name, which is also the field manager of its applies. */
  readonly program: string;
  readonly results: AppliedChildren;
  readonly ofRun: RunChildren;
  readonly lister: Lister<KubeObject, 'owner'>;
  readonly client: ClientWith<KubeObject, 'get' | 'create' | 'apply' | 'patch' | 'delete'>;
}
