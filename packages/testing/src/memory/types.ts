import type { ApiRequest, Clock, ExecResult, Frozen, Kind, KubeObject, Random } from '@keelson/kube';
import type { Pod } from '@keelson/kube/kinds';

/** An object as the server holds it. It never changes: a write stores another. */
export type Stored = Frozen<KubeObject>;

export type MemoryRequest = Pick<ApiRequest, 'method' | 'path' | 'accept' | 'contentType' | 'body'>;

export interface MemoryReply {
  readonly status: number;
  /** JSON that is not yet encoded, or the bytes of a log. It shares parts with the store, so it must not be changed. */
  readonly body: unknown;
}

/** A write that changed the store. */
export interface Commit {
  readonly version: number;
  readonly user: string;
  /** What was asked for. A delete can leave the object in place, and an update can remove it. */
  readonly verb: 'create' | 'update' | 'patch' | 'apply' | 'delete';
  readonly subresource?: string | undefined;
  readonly kind: Kind;
  readonly before: Stored | undefined;
  readonly after: Stored | undefined;
}

export interface MemoryEvent {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK' | 'ERROR';
  /** For an error, a Status. */
  readonly object: Stored;
}

export interface WatchSink {
  event(event: MemoryEvent): void;
  /** The server ended the watch: its time is up, or its history is gone. */
  end(): void;
}

/** With a status other than 200, `body` says why, and the sink is never called. */
export interface MemoryWatch extends MemoryReply {
  /** Stops the events, without calling `end`. */
  close(): void;
}

/** One thing that the garbage collector or the namespace controller would do now. */
export interface GarbageStep {
  readonly description: string;
  /** Does nothing if the step is no longer due. */
  run(): void;
}

export interface AdmissionAttempt {
  readonly operation: 'CREATE' | 'UPDATE' | 'DELETE';
  readonly kind: Kind;
  readonly subresource: string | undefined;
  readonly namespace: string | undefined;
  /** Empty while a name is still to be generated. */
  readonly name: string;
  readonly user: string;
  readonly fieldManager?: string | undefined;
  readonly dryRun: boolean;
  /** Absent for a delete. */
  readonly object: Stored | undefined;
  readonly old: Stored | undefined;
}

/** Each refuses by throwing an `ApiError`. If the stored object changes meanwhile, the write begins again. */
export interface Admission {
  /** Returns a changed copy of the object, or nothing to let it pass. */
  mutate?(attempt: AdmissionAttempt): Stored | undefined | Promise<Stored | undefined>;
  validate?(attempt: AdmissionAttempt): void | Promise<void>;
}

/** A POST that stores nothing, such as a SubjectAccessReview, or a TokenRequest to a ServiceAccount's `token`. */
export interface Review {
  readonly kind: Kind;
  readonly subresource: string | undefined;
  /** The object whose subresource is asked. */
  readonly parent: Stored | undefined;
  readonly user: string;
  readonly body: Readonly<Record<string, unknown>>;
}

/** Names the container whose log or command is asked for. */
export interface ContainerRequest {
  readonly pod: Frozen<Pod>;
  readonly container: string;
  /** Who asks. */
  readonly user: string;
}

/** A command that the program runs in a container. */
export interface ExecRequest extends ContainerRequest {
  readonly command: readonly string[];
  readonly stdin: string | undefined;
}

/** Stands in for what runs in Pods. In a simulation, each function also gets the state of the run. */
export interface Containers<More extends unknown[] = []> {
  /** The whole log. The server applies `tailLines` and `limitBytes`. */
  logs?(request: ContainerRequest, ...more: More): string;
  /** What is left out is empty, or 0. */
  exec?(request: ExecRequest, ...more: More): Partial<ExecResult>;
}

/** The options of `MemoryServer`. */
export interface MemoryServerOptions {
  /** Answers requests for logs, and commands. Without it, they are not modelled. */
  readonly containers?: Containers | undefined;
  /** Served beside those of `keelson/kinds`. One with a `crd` or `standIn` is pruned, defaulted and validated by it. */
  readonly kinds?: readonly Kind[] | undefined;
  /** What exists at first. See `seed`. */
  readonly objects?: readonly Stored[] | undefined;
  readonly clock?: Clock | undefined;
  readonly random?: Random | undefined;
  /** Gives a new object its UID, in place of a random one. It is also asked for creates that store nothing. */
  readonly uid?: ((object: Stored) => string) | undefined;
  /** With `manual`, nothing is collected until a step of `garbage()` is run. */
  readonly garbageCollection?: 'automatic' | 'manual' | undefined;
  /** Stands in for admission webhooks. */
  readonly admission?: Admission | undefined;
  /** Returns the `status` of a review. A review that gets none is not modelled. */
  readonly review?: ((review: Review) => object | undefined) | undefined;
}
