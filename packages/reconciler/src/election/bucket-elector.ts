import type { Logger } from '@keelson/injection';
import { isForbidden, isNotFound, messageOf } from '@keelson/kube';
import type { BucketState, Elector, LeaderAware, LeaderTerm } from '../leadership.js';
import { PROGRAM_LABEL } from '../program-label.js';
import { assignBuckets, keysOfLease } from './buckets.js';
import { leaseRequest, type ElectionContext } from './context.js';
import { HeldLease } from './held-lease.js';
import type { Membership } from './membership.js';

/** A bucket whose Lease this replica is acquiring, holds, or is releasing. */
interface BucketClaim {
  /** The bucket is not handed over to another replica before this time. */
  readonly keepUntil: number;
  readonly giveUp: () => void;
  /** Resolves when the Lease has been released or lost, or could not be acquired. */
  readonly finished: Promise<void>;
}

const NO_NAMESPACE =
  'The system namespace does not exist, so nothing is reconciled. ' +
  "Apply the program's manifests, or pass --local or --disable-ha.";

/** The message for an error that only an operator can fix. */
function obstacleOf(error: unknown): string | undefined {
  if (isNotFound(error)) return NO_NAMESPACE;
  return isForbidden(error) ? messageOf(error) : undefined;
}

const pad = (number: number): string => String(number).padStart(2, '0');

/**
 * Acquires this replica's share of one controller's buckets, and promotes and demotes the controller accordingly.
 *
 * While the bucket count changes, buckets of the old and the new count cover the same keys. So after it acquires a
 * Lease, a replica lists the Leases from the server, and releases its own if one of another count is held. If two
 * replicas do that at the same time, at least one of them sees the other's Lease.
 */
export class BucketElector implements Elector {
  readonly #context: ElectionContext;
  readonly #membership: Membership;
  readonly #controller: LeaderAware;
  readonly #prefix: string;
  readonly #log: Logger;
  /** These three are keyed by the name of the bucket's Lease. */
  readonly #claims = new Map<string, BucketClaim>();
  readonly #terms = new Map<string, LeaderTerm>();
  #unowned = new Map<string, { readonly since: number; logged: boolean }>();
  #backOffUntil = -Infinity;
  #withdrawn = false;
  #lastError: unknown;

  constructor(context: ElectionContext, membership: Membership, controller: LeaderAware) {
    this.#context = context;
    this.#membership = membership;
    this.#controller = controller;
    this.#prefix = `${context.program}.${controller.name}.`;
    this.#log = context.log.with({ controller: controller.name });
  }

  /** While Leases of another bucket count are held, it reports those, because their holders do the reconciling. */
  get buckets(): BucketState[] {
    const others = this.#heldWithOtherCount(this.#leaseNames());
    return (others.length > 0 ? others : this.#leaseNames()).map((lease) => {
      const holder = this.#context.observed.holderOf(lease);
      const ours = this.#terms.get(lease)?.held ?? false;
      // The Lease goes on naming a replica that could not renew it, and has stopped leading.
      const owner = holder === this.#context.identity && !ours ? undefined : holder;
      const obstacle = holder ? undefined : obstacleOf(this.#lastError);
      return { controller: this.#controller.name, lease, covers: keysOfLease(lease), ours, owner, obstacle };
    });
  }

  /** Starts to acquire the free buckets that are assigned to this replica, and to release those assigned to others. */
  rebalance(): void {
    if (this.#withdrawn) return;
    const { observed, clock, identity, config } = this.#context;
    const now = clock.monotonic();
    const names = this.#leaseNames();
    const holders = names.map((name) => observed.holderOf(name));
    const assigned = assignBuckets(this.#membership.membersFor(this.#controller.name), holders);
    for (const [name, { keepUntil, giveUp }] of this.#claims) {
      const index = names.indexOf(name);
      if (index < 0 || (this.#terms.has(name) && assigned[index] !== identity && now >= keepUntil)) giveUp();
    }
    const others = this.#heldWithOtherCount(names);
    const unowned = names.filter((_, index) => !holders[index]);
    this.#trackUnowned(unowned, others, now);
    if (others.length > 0 || now < this.#backOffUntil) return;
    for (const [index, name] of names.entries()) {
      if (this.#claims.has(name)) continue;
      const unownedMs = now - (this.#unowned.get(name)?.since ?? now);
      if ((holders[index] ?? assigned[index]) === identity) this.#claim(name, names, now);
      // The replica that it is assigned to may have died. Keep the bucket until that replica's membership would time out.
      else if (unownedMs >= config().retryMs / 4) this.#claim(name, names, now + this.#membership.timeoutMs);
    }
  }

  async withdraw(): Promise<void> {
    this.#withdrawn = true;
    const claims = [...this.#claims.values()];
    for (const { giveUp } of claims) giveUp();
    await Promise.all([this.#membership.leave(), ...claims.map(({ finished }) => finished)]);
  }

  #leaseNames(): string[] {
    const { buckets } = this.#context.config();
    return Array.from({ length: buckets }, (_, index) => `${this.#prefix}${pad(index)}-of-${pad(buckets)}`);
  }

  /** The names of this controller's Leases that some replica holds and that are not among `names`. */
  #heldWithOtherCount(names: readonly string[]): string[] {
    const { observed } = this.#context;
    const all = observed.withPrefix(this.#prefix).map(({ lease }) => lease.metadata.name);
    return all.filter((name) => !names.includes(name) && observed.holderOf(name));
  }

  /** Notes since when each of these buckets has had no owner, and warns once about each that stays so. */
  #trackUnowned(names: readonly string[], others: readonly string[], now: number): void {
    this.#unowned = new Map(names.map((name) => [name, this.#unowned.get(name) ?? { since: now, logged: false }]));
    for (const [lease, unowned] of this.#unowned) {
      if (unowned.logged || now - unowned.since < this.#membership.timeoutMs) continue;
      unowned.logged = true;
      if (others.length === 0) this.#log.warn('A bucket has no owner, so its keys are not reconciled', { lease });
      else this.#log.warn('Waiting for replicas that use another number of buckets', { lease, held: others.join() });
    }
  }

  #claim(name: string, names: readonly string[], keepUntil: number): void {
    let giveUp = (): void => {};
    const givenUp = new Promise<void>((resolve) => (giveUp = resolve));
    const finished = this.#tryAcquire(name, names, givenUp)
      .catch((error: unknown) => {
        const level = messageOf(error) === messageOf(this.#lastError) ? 'debug' : 'error';
        const message = isNotFound(error) ? NO_NAMESPACE : 'Cannot take or release a Lease; trying again';
        this.#log[level](message, { lease: name, error });
        this.#lastError = error;
        this.#backOff();
      })
      .finally(() => {
        this.#claims.delete(name);
        this.#terms.delete(name);
      });
    this.#claims.set(name, { keepUntil, giveUp, finished });
  }

  /** Acquires the Lease if it can, leads its bucket until that is given up or lost, and releases the Lease. */
  async #tryAcquire(name: string, names: readonly string[], givenUp: Promise<void>): Promise<void> {
    const { observed, namespace, program } = this.#context;
    const lease = await HeldLease.tryAcquire(this.#context, name);
    if (!lease) return;
    try {
      const scope = { namespace, selector: { matchLabels: { [PROGRAM_LABEL]: program } } };
      for (const live of await leaseRequest(this.#context, (client) => client.list(scope))) observed.update(live);
      if (this.#heldWithOtherCount(names).length > 0) return this.#backOff();
      const term: LeaderTerm = {
        name,
        elected: true,
        covers: keysOfLease(name),
        get held() {
          return lease.held;
        },
      };
      if (!this.#withdrawn) await this.#lead(term, lease.ended, givenUp);
    } finally {
      await lease.release();
    }
  }

  /** When the bucket is given up, its Lease goes on being renewed until the bucket's running reconciles have ended. */
  async #lead(term: LeaderTerm, lost: Promise<void>, givenUp: Promise<void>): Promise<void> {
    this.#terms.set(term.name, term);
    this.#lastError = undefined;
    this.#log.info('Took a bucket', { lease: term.name });
    this.#controller.promote(term);
    await Promise.race([lost, givenUp]);
    if (term.held) await Promise.race([lost, this.#controller.demote(term, 'drain')]);
    if (term.held) return this.#log.info('Gave up a bucket', { lease: term.name });
    this.#log.warn('Lost a bucket: its Lease was not renewed in time, or was changed', { lease: term.name });
    await this.#controller.demote(term, 'abort');
  }

  /** The delay is random, so that two replicas that released their Leases because of each other do not collide again. */
  #backOff(): void {
    const { clock, random, config } = this.#context;
    this.#backOffUntil = clock.monotonic() + (config().retryMs * (0.5 + random())) / 2;
  }
}
