import type { MemoryReply, MemoryServer, Route } from '../memory/index.js';
import type { Roles } from '../roles.js';
import type { FaultInjector } from './fault-injector.js';
import type { SimulationCheck } from './options.js';
import type { Scheduler } from './scheduler.js';
import type { Timeline } from './timeline.js';

/** What the parts of one run share. */
export interface SimulationContext {
  readonly server: MemoryServer;
  readonly scheduler: Scheduler;
  readonly injector: FaultInjector;
  readonly timeline: Timeline;
  readonly roles: Roles;
  /** Ends the run, if there is a message. The first failure counts. */
  fail(check: SimulationCheck, message: string | undefined): void;
}

/** A process, as its connections see it. */
export interface SimulatedProcess {
  readonly name: string;
  readonly dead: boolean;
  /** Does something in the process as a step of its own: later if it is frozen, and never if it has died. */
  deliver(run: () => void): void;
  /** Its open watches that faults may strike. */
  readonly watches: Set<{ hold(): () => void }>;
  /** Kills it now. A new one starts at once. */
  die(): void;
  /** The server has answered one of its writes. */
  answered(write: Route, reply: MemoryReply): void;
}

/** Events and Leases depend on timing by their nature, so they are neither disturbed nor compared. */
export function isBookkeeping({ group, plural }: { group: string; plural?: string | undefined }): boolean {
  if (plural === 'leases') return group === 'coordination.k8s.io';
  return plural === 'events' && (group === '' || group === 'events.k8s.io');
}
