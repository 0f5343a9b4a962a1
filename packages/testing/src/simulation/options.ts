import type { Part, RunRead, RunWrite } from '@keelson/injection';
import type { Client, Clock, Frozen, Kind, KubeObject, ObjectKey, Random } from '@keelson/kube';
import type { Pod } from '@keelson/kube/kinds';
import type { Program, RunningProgram, StartOptions } from '@keelson/runtime';
import type { Commit, Containers, MemoryServerOptions } from '../memory/index.js';
import type { PodBehavior } from '../workloads/index.js';
import type { Snapshot } from './normalize.js';

export const FAULT_KINDS = [
  'crash',
  'lost-reply',
  'lag',
  'relist',
  'conflict',
  'throttle',
  'server-error',
  'lost-leadership',
  'recreate',
  'failover',
  'late-request',
  'child-edit',
  'child-deletion',
  'child-labels',
  'pod-crash',
  'pod-unready',
  'pod-eviction',
] as const;

/** A kind of fault that a simulation can inject. */
export type FaultKind = (typeof FAULT_KINDS)[number];

/** The truth at one moment: what the API server holds, and what lies outside it. */
export interface SimulatedState<Outside = undefined> {
  /** The stored object at this moment, or `undefined`. */
  get<T extends KubeObject>(this: void, kind: Kind<T>, key: ObjectKey): Frozen<T> | undefined;
  /** The stored objects of a kind at this moment. */
  list<T extends KubeObject>(this: void, kind: Kind<T>, namespace?: string): Frozen<T>[];
  /** The processes that are ready now, to look at their singletons. */
  running(this: void): Pick<RunningProgram, 'get'>[];
  readonly outside: Outside;
  readonly clock: Clock;
}

/** The user's side of a run. The controllers may get ahead, or not, after each of its writes. */
export interface Scenario<Outside = undefined> extends SimulatedState<Outside> {
  /** No fault strikes this client, and nothing comes between its read and its next write. */
  client<T extends KubeObject>(this: void, kind: Kind<T>): Client<T>;
  /** Waits until every fault under way has ended and the controllers have nothing more to change. */
  settle(this: void): Promise<void>;
  /** Lets virtual time pass. */
  sleep(this: void, ms: number): Promise<void>;
}

/** Fails by throwing, or by returning `false`. After a write to the cluster, `change` is that write. */
export type Invariant<Outside = undefined> = (state: SimulatedState<Outside>, change?: Commit) => boolean | void;

/** What lies outside the cluster, such as a fake cloud. It outlives crashes. */
export interface OutsideOptions<Outside> {
  /** Called once for each run. */
  create(given: { readonly clock: Clock; readonly random: Random }): Outside;
  /**
   * Called for each process, with a stand-in that a crash cuts off. Other steps may come before the result of an
   * asynchronous method, and a call that changes the state counts as a write.
   */
  provide?(outside: Outside): Part;
  /** What is compared with the undisturbed run. Default: its public fields, with Maps and Sets. */
  state?(outside: Outside, cluster: Pick<SimulatedState, 'get' | 'list' | 'clock'>): unknown;
}

/** The options of `simulate`. */
export interface SimulateOptions<Outside = undefined> extends Pick<
  StartOptions,
  'overrides' | 'disableControllers' | 'namespace' | 'systemNamespace' | 'workers'
> {
  readonly controllers: Program | Part;
  readonly outside?: OutsideOptions<Outside> | undefined;
  /** Starts once the controllers are ready. The run settles once more after it. */
  scenario(user: Scenario<NoInfer<Outside>>): Promise<void>;
  /** A number runs the seeds from 1 to it, and a list those seeds. Default: 100. `KEELSON_SEED` overrides it. */
  readonly seeds?: number | readonly number[] | undefined;
  /** Default: all. */
  readonly faults?: readonly FaultKind[] | undefined;
  /** What exists before the controllers start. These are never re-created. */
  readonly objects?: readonly Frozen<KubeObject>[] | undefined;
  /** Custom kinds to serve, besides those whose CRDs the program installs. */
  readonly kinds?: readonly Kind[] | undefined;
  /** The kinds whose objects the `recreate` fault may strike. Default: all that the scenario creates. */
  readonly recreate?: readonly Kind[] | undefined;
  /** By name: what must hold after every change, and what must hold once the run has settled. */
  readonly invariants?: {
    readonly always?: Readonly<Record<string, Invariant<NoInfer<Outside>>>>;
    readonly atEnd?: Readonly<Record<string, Invariant<NoInfer<Outside>>>>;
  };
  /** Edits a copy of each object before ends are compared, to take out what may differ. `false` leaves it out. */
  normalize?(object: KubeObject, state: SimulatedState<NoInfer<Outside>>): false | void;
  /** How long nothing must change for a run to have settled. Default: 20 minutes, longer than any retry waits. */
  readonly quietMs?: number | undefined;
  /** Default: 2, with an election, if the program has a controller. With 1, only runs whose faults need two have them. */
  readonly replicas?: 1 | 2 | undefined;
  /** Accepts the objects whose write may fail in a run that still goes on to remove its finalizer. */
  bestEffortWrites?(this: void, object: RunWrite['object']): boolean;
  /** Errors with which a key may rightly go on failing: part of the message, a pattern for it, or a test of the error. */
  readonly expectedErrors?: readonly (string | RegExp | ((error: unknown) => boolean))[] | undefined;
  /** Says of an object whose random data has been replaced that this is meant, as when a password is rotated. */
  rotates?(object: Frozen<KubeObject>): boolean;
  /** @internal Takes out of a whole state what may differ. */
  reduce?(snapshot: Snapshot): Snapshot;
  /** @internal Hears of each read of a run. */
  readonly onRead?: ((read: RunRead) => void) | undefined;
  /** Answers reviews, such as a SubjectAccessReview, as for a `MemoryServer`. */
  readonly review?: MemoryServerOptions['review'];
  /** Steers the Pods of Deployments, StatefulSets and Jobs. With `false` these get no Pods and no status. */
  readonly workloads?:
    | false
    | {
        /** Says what becomes of each Pod. It is asked again after each change, and `undefined` means `healthy`. */
        pod?(pod: Frozen<Pod>, state: SimulatedState<NoInfer<Outside>>): PodBehavior | undefined;
      }
    | undefined;
  /** Answers requests for logs, and commands in Pods. A command that changes the state of `outside` counts as a write. */
  readonly containers?: Containers<[state: SimulatedState<NoInfer<Outside>>]> | undefined;
}

/** What a simulation that passed has covered. */
export interface SimulationResult {
  /** One for each seed. */
  readonly runs: number;
  /** How many faults of each kind struck. */
  readonly faults: Readonly<Record<FaultKind, number>>;
  /** How many writes the undisturbed run made. */
  readonly writes: number;
  /** How many of those were followed by a crash. Twice as many seeds as writes cover all. */
  readonly writesCrashedAfter: number;
}

/** What a run can fail on. The last two say that the simulation cannot check these controllers. */
export type SimulationCheck =
  | 'settles'
  | 'same-end'
  | 'same-as-fresh'
  | 'no-extra-child'
  | 'no-stuck-finalizer'
  | 'no-early-release'
  | 'no-failing-key'
  | 'keeps-data'
  | 'repairs-child'
  | 'ready-is-marked'
  | 'permitted'
  | 'invariant'
  | 'scenario'
  | 'starts'
  | 'modelled'
  | 'simulated';
