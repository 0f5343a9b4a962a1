import { KeelsonError, type ApiRequest, type ApiResponse, type KubeObject, type Transport } from '@keelson/kube';
import type { Event } from '@keelson/kube/kinds';
import type { RunReport } from '@keelson/injection';
import { identify } from '../diff.js';
import { streamed, type Commit, type MemoryServer, type Stored } from '../memory/index.js';
import type { Roles } from '../roles.js';
import type { Snapshot } from './changes.js';
import { callOf, describeCall, InjectedFailures, type Call } from './failures.js';
import type { InjectedFailure } from './row.js';

export interface RecordedEvent {
  readonly type: string;
  readonly reason: string;
  readonly message: string;
}

/** All that one run did. */
export interface RunRecord {
  readonly report: RunReport;
  readonly before: Snapshot;
  readonly after: Snapshot;
  /** The objects for which the server took a write, even one that changed nothing. */
  readonly written: Snapshot;
  /** The writes that it did not take. */
  readonly refused: readonly string[];
  readonly events: readonly RecordedEvent[];
  /** Whether an injected failure fired. */
  readonly anyFired: boolean;
  readonly unfired: readonly string[];
}

const isEvent = ({ apiVersion, kind }: Stored): boolean => apiVersion === 'v1' && kind === 'Event';

/** Stands between a program and its server, to inject failures and to note what each run does. */
export class RequestRecorder {
  readonly transport: Transport;
  readonly #server: MemoryServer;
  readonly #roles: Roles;
  #missingRight: string | undefined;
  #failures = new InjectedFailures();
  #written = new Map<string, Stored>();
  #refused: string[] = [];
  #events: RecordedEvent[] = [];

  constructor(server: MemoryServer, roles: Roles) {
    const inner = server.transport();
    this.#server = server;
    this.#roles = roles;
    server.onCommit((commit) => this.#committed(commit));
    this.transport = {
      server: inner.server,
      request: (request) => this.#request(inner, request),
      watch: async (request) => {
        const call = callOf(request);
        const reply = this.#refusalOf(request) ?? (call && this.#failures.replyTo(call));
        return reply ? streamed(reply) : await inner.watch(request);
      },
      close: () => inner.close(),
    };
  }

  async record(run: () => Promise<RunReport>, injected?: readonly InjectedFailure[]): Promise<RunRecord> {
    const before = this.#snapshot();
    this.#begin(injected);
    const report = await run();
    const { anyFired, unfired } = this.#failures;
    const notes = { written: this.#written, refused: this.#refused, events: this.#events, anyFired, unfired };
    this.#begin();
    return { report, before, after: this.#snapshot(), ...notes };
  }

  assertPermitted(): void {
    if (this.#missingRight) throw new KeelsonError(this.#missingRight);
  }

  #refusalOf(request: ApiRequest): ApiResponse<Buffer> | undefined {
    const refusal = this.#roles.refusalOf(request);
    this.#missingRight ??= refusal?.problem;
    return refusal?.reply;
  }

  #begin(injected?: readonly InjectedFailure[]): void {
    this.#failures = new InjectedFailures(injected);
    this.#written = new Map();
    this.#refused = [];
    this.#events = [];
  }

  #snapshot(): Snapshot {
    return new Map(this.#server.list().map((object) => [identify(object), object]));
  }

  async #request(inner: Transport, request: ApiRequest): Promise<ApiResponse<Buffer>> {
    const call = callOf(request);
    const reply = this.#refusalOf(request) ?? (call && this.#failures.replyTo(call)) ?? (await inner.request(request));
    if (call && request.method !== 'GET' && !call.query.has('dryRun')) this.#answered(call, reply);
    return reply;
  }

  /** A write that changes nothing makes no commit. What is created and not stored is a review, which is a read. */
  #answered(call: Call, { status, body }: ApiResponse<Buffer>): void {
    // An eviction that a budget blocks is rightly asked for again.
    if (status === 429 && call.subresource === 'eviction') return;
    if (status >= 300) return void this.#refused.push(describeCall(call));
    const object = JSON.parse(body.toString()) as KubeObject;
    if (call.verb === 'create' || object.kind === 'Status' || object.kind === 'Scale' || isEvent(object)) return;
    this.#written.set(identify(object), object);
  }

  #committed({ before, after }: Commit): void {
    const object = after ?? before;
    if (!object) return;
    if (!after || !isEvent(after)) return void this.#written.set(identify(object), object);
    const { type = '', reason = '', message = '' } = after as Event;
    this.#events.push({ type, reason, message });
  }
}
