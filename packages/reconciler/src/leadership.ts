import { token, type Token } from '@keelson/injection';
import { KeelsonError } from '@keelson/kube';

/** A share of a controller's keys. */
export interface Bucket {
  /** The name of its Lease. */
  readonly name: string;
  /** Whether a key belongs to this bucket. */
  covers(key: string): boolean;
}

/** One uninterrupted period in which this replica is the leader of a bucket. */
export interface LeaderTerm extends Bucket {
  /** Becomes false, and stays so, before another replica can acquire the bucket's Lease. */
  readonly held: boolean;
  /** True with leader election. The previous leader may then have made writes that this replica's caches lack. */
  readonly elected?: boolean;
}

export function lostKeyError(): KeelsonError {
  return new KeelsonError('This replica no longer owns the key.');
}

/** A controller that is told when it gains and loses the leadership of a bucket. */
export interface LeaderAware {
  readonly name: string;
  promote(term: LeaderTerm): void;
  /** Starts no more runs in the term, and resolves once those under way have ended or been aborted. */
  demote(term: LeaderTerm, grace: 'drain' | 'abort'): Promise<void>;
}

export interface BucketState {
  readonly controller: string;
  readonly lease: string;
  readonly ours: boolean;
  covers(this: void, key: string): boolean;
  /** The identity of the replica that holds it. */
  readonly owner: string | undefined;
  /** Why this replica cannot acquire it, if it has no owner and only an operator can fix the cause. */
  readonly obstacle?: string | undefined;
}

/** Acquires and releases the buckets of one controller. */
export interface Elector {
  readonly buckets: BucketState[];
  /** Gives up every bucket, each as soon as its runs have ended. */
  withdraw(): Promise<void>;
}

/** Decides which replica owns which keys. */
export interface Leadership {
  /** This replica's `holderIdentity` in the Leases. */
  readonly identity?: string;
  join(controller: LeaderAware): Elector;
}

function leadWithoutElection(controller: LeaderAware): Elector {
  const term: LeaderTerm = { name: controller.name, held: true, covers: () => true };
  controller.promote(term);
  return { buckets: [], withdraw: () => controller.demote(term, 'drain') };
}

/** Without `election`, a process assumes that it is the only replica, and leads every key. */
export const leadership: Token<Leadership> = token<Leadership>('leadership', { value: { join: leadWithoutElection } });
