// What the debug routes answer, for the page and for `keelson explain`. Times are milliseconds since the epoch.

/** On every answer of the debug routes, so that `keelson explain` can tell them from another program's. */
export const DEBUG_HEADER = 'keelson-debug';

export interface ObjectRef {
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace?: string | undefined;
  readonly name: string;
}

/** Why a run happened. A run has every cause that the queue merged into it; equal ones are counted. */
export type Cause = { readonly at: number; readonly count: number } & (
  | {
      /** `own`: the reconciled object. `dependency`: something that it read. `mapped`: a source in `wakeOn`. */
      readonly type: 'own' | 'dependency' | 'mapped';
      readonly object: ObjectRef;
      /**
       * With a `selector`: `selected` and `unselected` if the object only came to match it or ceased to, and `gone` if it is
       * not known whether it ceased to or was deleted.
       */
      readonly change: 'added' | 'changed' | 'deleted' | 'selected' | 'unselected' | 'gone';
      readonly selector?: string | undefined;
      /** Paths only, never values. */
      readonly paths: readonly string[];
    }
  | { readonly type: 'source'; readonly source: string }
  | { readonly type: 'timer' | 'retry' | 'promotion' | 'resync' }
);

export interface Read {
  readonly kind: string;
  /** `shop/web`, `app=web in shop`, `index byImage=nginx`. */
  readonly query: string;
}

export interface Written {
  readonly verb: string;
  readonly object: ObjectRef;
  readonly subresource?: string | undefined;
  readonly result: 'stored' | 'deleted' | 'refused' | 'unknown';
}

export interface RunRecord {
  /** As in the log. */
  readonly id: string;
  readonly startedAt: number;
  readonly waitedMs: number;
  readonly durationMs: number;
  readonly causes: readonly Cause[];
  readonly reads: readonly (Read & { readonly how?: 'tracked' | 'untracked' | 'live' })[];
  readonly writes: readonly Written[];
  /** How many were left out to bound memory. */
  readonly omitted: { readonly causes: number; readonly reads: number; readonly writes: number };
  readonly result: 'success' | 'requeue' | 'error' | 'permanent' | 'interrupted';
  readonly error?: string | undefined;
}

/** An object that the caches lack because it does not match their selector. */
export interface Unselected {
  readonly selector: string;
  /** False if the API server could not be asked, so that the object may as well be missing. */
  readonly certain: boolean;
}

export interface Dependency extends Read {
  /**
   * The first few objects that answer it now, and no earlier dependency. A name that nothing answers is here as `missing`
   * or `unselected`.
   */
  readonly objects: readonly (ObjectRef & {
    readonly missing: boolean;
    readonly unselected?: Unselected | undefined;
  })[];
  readonly total: number;
  /** How many of the total an earlier dependency has too. */
  readonly repeated?: number;
}

/** Present in an answer while some cache cannot be kept current. The rest of the answer is then the last known state. */
export interface Staleness {
  readonly since: number;
  readonly cause: string;
}

/** `replica` is absent while no replica is known to own the key. */
export interface KeyOwner {
  readonly self: boolean;
  readonly replica?: string | undefined;
}

export interface ConditionView {
  readonly type: string;
  readonly status: string;
  readonly reason?: string | undefined;
  readonly message?: string | undefined;
  readonly lastTransitionTime?: string | undefined;
}

export interface Loop {
  /** `self`: the key's own writes enqueue it. `fight`: it and another writer undo each other. */
  readonly type: 'self' | 'fight';
  readonly paths: readonly string[];
  /** The field manager of the other writer, if that is known. */
  readonly manager?: string | undefined;
}

/** What one controller knows of one key. */
export interface KeyExplanation {
  readonly controller: string;
  readonly key: string;
  readonly owner: KeyOwner;
  readonly state: 'idle' | 'queued' | 'running';
  readonly next?: { readonly at: number; readonly type: 'retry' | 'timer' | 'loop' } | undefined;
  readonly failures: number;
  readonly loop?: Loop | undefined;
  /** Newest first. */
  readonly runs: readonly RunRecord[];
  /** Known only to the owner. */
  readonly dependencies: readonly Dependency[];
}

export interface ObjectState extends ObjectRef {
  /** Whether the program sees it. */
  readonly found: boolean;
  readonly unselected?: Unselected | undefined;
  readonly deleting: boolean;
  /** Those that hold up its deletion. */
  readonly finalizers?: readonly string[] | undefined;
  /** Whether its status is about an earlier generation. */
  readonly outdated?: boolean;
}

/** Why an object or key ran, and what it depends on: what `/debug/api/explain` and `keelson explain --json` give. */
export interface Explanation {
  readonly version: 1;
  readonly now: number;
  readonly replica: string;
  readonly stale?: Staleness | undefined;
  /** Absent for a key of a sync controller. */
  readonly object?: ObjectState | undefined;
  readonly conditions: readonly ConditionView[];
  readonly keys: readonly KeyExplanation[];
  /** Those of all its keys together. */
  readonly dependencies: readonly Dependency[];
  /** The keys that run again when this object changes, the first few. */
  readonly dependants: readonly {
    readonly controller: string;
    readonly key: string;
    readonly object?: ObjectRef | undefined;
  }[];
  readonly dependantsTotal: number;
  /** False if there may be more dependants, among the keys that this replica does not own. */
  readonly ownsAll?: boolean;
  /** For a workload: which binding put what into it. */
  readonly bindings: readonly { readonly binding: ObjectRef; readonly added: readonly string[] }[];
  /** True for a workload that cannot be read now, and whose bindings were never seen. */
  readonly bindingsUnknown?: boolean | undefined;
}

/** `GET /debug/api/overview`. Counts are since the start; the page makes rates of them. */
export interface Overview {
  readonly now: number;
  readonly program: string;
  readonly replica: string;
  readonly stale?: Staleness | undefined;
  /** The objects in the caches, each counted once. */
  readonly objects: number;
  readonly controllers: readonly {
    readonly name: string;
    readonly kind?: string | undefined;
    readonly depth: number;
    readonly workers: number;
    readonly busy: number;
    readonly runs: number;
    readonly errors: number;
    readonly loops: number;
    /** Empty without an election. */
    readonly buckets: readonly {
      readonly name: string;
      readonly owned: boolean;
      readonly holder?: string | undefined;
    }[];
  }[];
  readonly informers: readonly {
    readonly name: string;
    readonly size: number;
    readonly phase: string;
    readonly staleForMs?: number | undefined;
  }[];
}

/** In the order in which keys are listed. `pending` has not run yet, and `elsewhere` has no condition to go by. */
export const HEALTHS = ['failing', 'looping', 'deleting', 'not-ready', 'pending', 'ok', 'elsewhere'] as const;
export type Health = (typeof HEALTHS)[number];

/** `GET /debug/api/keys?search=&state=&controller=&offset=&limit=`: by health, and then by key. */
export interface KeyList {
  readonly stale?: Staleness | undefined;
  readonly total: number;
  readonly failing: number;
  /** How many of these keys' objects have a top condition that is not True. */
  readonly notReady: number;
  /** False if the search cannot see what some keys use, because this replica does not own them. */
  readonly ownsAll: boolean;
  readonly keys: readonly {
    readonly controller: string;
    readonly key: string;
    readonly object?: ObjectRef | undefined;
    readonly owner: KeyOwner;
    readonly health: Health;
    /** The last error, what holds up its deletion, or why it is not Ready. */
    readonly message?: string | undefined;
    /** The dependency by which the search found it. */
    readonly uses?: ObjectRef | undefined;
    readonly lastRunAt?: number | undefined;
  }[];
}
