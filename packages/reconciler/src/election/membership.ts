import { Hold, type Electorate } from './hold.js';

/** `<buckets> <controller> <controller>…` */
const STANDS_FOR = 'keelson.dev/stands-for';
/** A member that has missed this many renewals is given no bucket. */
const MISSED_RENEWALS = 2.5;

/** Tells the replicas of each other, through a Lease each, so that they can share buckets out. One bucket needs none. */
export class Membership {
  readonly #electorate: Electorate;
  readonly #prefix: string;
  readonly #controllers: () => string[];
  #hold: Hold | undefined;
  #busy: Promise<void> | undefined;
  #left: Promise<void> | undefined;

  constructor(electorate: Electorate, controllers: () => string[]) {
    this.#electorate = electorate;
    this.#prefix = `${electorate.program}-member.`;
    this.#controllers = controllers;
  }

  /** How long a replica that has died may still look like a member. */
  get freshMs(): number {
    return this.#electorate.config().retryMs * MISSED_RENEWALS;
  }

  /** The replicas that run a controller with our number of buckets, this one included. */
  membersFor(controller: string): string[] {
    const { board, clock, identity, config } = this.#electorate;
    const others = board.startingWith(this.#prefix).flatMap(({ lease, at, deleted }) => {
      const [buckets, ...controllers] = lease.metadata.annotations?.[STANDS_FOR]?.split(' ') ?? [];
      const fresh = !deleted && clock.monotonic() - at < this.freshMs;
      const alike = Number(buckets) === config().buckets && controllers.includes(controller);
      return fresh && alike ? (lease.spec?.holderIdentity ?? []) : [];
    });
    return [...new Set([identity, ...others])];
  }

  /** Takes or drops our Lease as needed, and clears away those of replicas that died. */
  tend(): void {
    if (this.#busy || this.#left) return;
    this.#busy = this.#step()
      .catch((error: unknown) => this.#electorate.log.debug('Cannot tend the member Leases', { error }))
      .finally(() => (this.#busy = undefined));
  }

  leave(): Promise<void> {
    return (this.#left ??= Promise.resolve(this.#busy)
      .then(() => this.#drop())
      .catch(() => {}));
  }

  async #step(): Promise<void> {
    const { board, leases, identity, config } = this.#electorate;
    if (config().buckets === 1) await this.#drop();
    else if (!this.#hold?.held && this.#controllers().length > 0) {
      const name = this.#prefix + identity.slice(identity.lastIndexOf('_') + 1);
      this.#hold = await Hold.take(this.#electorate, name, () => ({
        [STANDS_FOR]: [config().buckets, ...this.#controllers()].join(' '),
      }));
    }
    for (const { lease, deleted } of board.startingWith(this.#prefix)) {
      if (!deleted && !board.holderOf(lease.metadata.name)) await leases.delete(lease, { unlessRenewed: true });
    }
  }

  async #drop(): Promise<void> {
    const hold = this.#hold;
    this.#hold = undefined;
    hold?.end();
    if (hold) await this.#electorate.leases.delete(hold.lease);
  }
}
