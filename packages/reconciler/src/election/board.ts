import type { Clock, Frozen } from '@keelson/kube';
import type { Lease } from '@keelson/kube/kinds';

export interface Sighting {
  readonly lease: Frozen<Lease>;
  /** When we first saw this version, on our own monotonic clock. No other machine's clock is trusted. */
  readonly at: number;
  readonly deleted: boolean;
}

/** The program's Leases as this replica has seen them, from its watch and from replies. */
export class Board {
  readonly #clock: Clock;
  readonly #sightings = new Map<string, Sighting>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  saw(lease: Frozen<Lease>): void {
    const known = this.#sightings.get(lease.metadata.name);
    if (known?.lease.metadata.resourceVersion === lease.metadata.resourceVersion) return;
    this.#sightings.set(lease.metadata.name, { lease, at: this.#clock.monotonic(), deleted: false });
  }

  /** Deleting a Lease does not stop its holder, so it counts as held until it would have expired. */
  sawGone(name: string): void {
    const known = this.#sightings.get(name);
    if (known && !known.deleted) this.#sightings.set(name, { ...known, at: this.#clock.monotonic(), deleted: true });
  }

  /** The Lease to update, if it exists. */
  current(name: string): Frozen<Lease> | undefined {
    const sighting = this.#sightings.get(name);
    return sighting?.deleted ? undefined : sighting?.lease;
  }

  /** Who may still be acting on a Lease. */
  holderOf(name: string): string | undefined {
    const sighting = this.#sightings.get(name);
    const { holderIdentity, leaseDurationSeconds = 0 } = sighting?.lease.spec ?? {};
    const live = sighting && this.#clock.monotonic() - sighting.at < leaseDurationSeconds * 1000;
    return (live && holderIdentity) || undefined;
  }

  startingWith(prefix: string): Sighting[] {
    for (const [name, { deleted }] of this.#sightings)
      if (deleted && !this.holderOf(name)) this.#sightings.delete(name);
    return [...this.#sightings.values()].filter(({ lease }) => lease.metadata.name.startsWith(prefix));
  }
}
