import type { Logger } from '@keelson/injection';
import type { Clock } from '@keelson/kube';
import type { Lease } from '@keelson/kube/kinds';
import type { Board } from './board.js';
import type { ElectionConfig } from './config.js';
import type { Annotations, Leases } from './leases.js';

/** What the parts of one replica's election share. */
export interface Electorate {
  readonly program: string;
  readonly identity: string;
  readonly clock: Clock;
  readonly log: Logger;
  readonly board: Board;
  readonly leases: Leases;
  readonly config: () => ElectionConfig;
}

interface Deadline {
  readonly monotonic: number;
  /** The monotonic clock stands still while a machine is suspended. */
  readonly wall: number;
}

/** Counted from before a request is sent, so that it always comes before the expiry that others count from seeing it. */
function deadlineFromNow({ clock, config }: Electorate): Deadline {
  const { renewDeadlineMs } = config();
  return { monotonic: clock.monotonic() + renewDeadlineMs, wall: clock.now() + renewDeadlineMs };
}

/** A Lease that this replica has taken, and renews until it is lost or let go. */
export class Hold {
  readonly lease: Lease;
  /** Resolves when the Lease is lost, and never if it is let go first. */
  readonly lost: Promise<void>;
  readonly #electorate: Electorate;
  readonly #annotations: (() => Annotations) | undefined;
  #deadline: Deadline;
  /** The lease duration that the deadline was reckoned with. */
  #promisedMs: number;
  #over = false;
  #onLoss: (() => void) | undefined;
  #cancelRenewal: (() => void) | undefined;
  #cancelExpiry: (() => void) | undefined;

  private constructor(electorate: Electorate, lease: Lease, deadline: Deadline, annotations?: () => Annotations) {
    this.lease = lease;
    this.lost = new Promise((resolve) => (this.#onLoss = resolve));
    this.#electorate = electorate;
    this.#annotations = annotations;
    this.#deadline = deadline;
    this.#promisedMs = (lease.spec?.leaseDurationSeconds ?? 0) * 1000;
    this.#extendTo(deadline);
    this.#renewLater();
  }

  /** Returns nothing if another replica was quicker. */
  static async take(electorate: Electorate, name: string, annotations?: () => Annotations): Promise<Hold | undefined> {
    const deadline = deadlineFromNow(electorate);
    const lease = await electorate.leases.take(name, annotations?.());
    return lease && new Hold(electorate, lease, deadline, annotations);
  }

  /** Asks the clock, because timers run late in a process that was frozen. */
  get held(): boolean {
    const { clock } = this.#electorate;
    if (clock.monotonic() >= this.#deadline.monotonic || clock.now() >= this.#deadline.wall) this.#lose();
    return !this.#over;
  }

  /** Stops renewing. The Lease itself is left as it is. */
  end(): void {
    this.#over = true;
    this.#cancelRenewal?.();
    this.#cancelExpiry?.();
  }

  #lose(): void {
    if (!this.#over) this.#onLoss?.();
    this.end();
  }

  #extendTo(deadline: Deadline): void {
    const { clock } = this.#electorate;
    this.#deadline = deadline;
    this.#cancelExpiry?.();
    this.#cancelExpiry = clock.after(deadline.monotonic - clock.monotonic(), () => this.#lose());
  }

  #renewLater(share = 1): void {
    const { clock, config } = this.#electorate;
    this.#cancelRenewal = clock.after(config().retryMs * share, () => void this.#renew());
  }

  async #renew(): Promise<void> {
    const { leases, config, log } = this.#electorate;
    if (!this.held) return;
    const deadline = deadlineFromNow(this.#electorate);
    const { leaseMs } = config();
    // A renewal whose reply is lost must not cut the Lease shorter than the deadline that we still go by.
    const safeMs = Math.max(leaseMs, this.#promisedMs);
    try {
      const renewed = await leases.renew(this.lease, safeMs, this.#annotations?.());
      if (!renewed) return this.#lose();
      if (!this.held) return;
      this.#promisedMs = leaseMs;
      this.#extendTo(deadline);
      this.#renewLater();
    } catch (error) {
      if (!this.held) return;
      log.warn('Cannot renew a Lease; trying again', { lease: this.lease.metadata.name, error });
      this.#renewLater(1 / 4);
    }
  }
}
