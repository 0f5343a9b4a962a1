import {
  type ApiError,
  isBlockedByBudget,
  isConflict,
  isNotFound,
  KeelsonError,
  statusError,
  type ApiOperation,
} from '../api/errors.js';
import type { KubeObject, ObjectKey } from '../api/object.js';
import { resourcePath } from '../api/paths.js';
import type { ClientContext } from '../client/client.js';
import { parseReply, type Requester } from '../client/requester.js';
import type { ApiRequest } from '../client/transport.js';
import { describeWrite } from '../client/write.js';
import type { Cluster } from '../cluster.js';
import { Pod } from '../kinds.js';
import { execOver, type ExecReply } from './exec.js';

const MAX_LOG_BYTES = 16 << 20;
/** A longer line of a followed log comes in pieces. */
const MAX_LINE_LENGTH = 1 << 20;

/** A Pod's `metadata` is one. */
export interface PodKey extends ObjectKey {
  /** With it, a later Pod of the same name is not evicted in this one's place. */
  readonly uid?: string | undefined;
}

/** `blocked`: a PodDisruptionBudget does not allow it now. `gone`: the Pod no longer exists. */
export type Eviction = 'evicted' | 'blocked' | 'gone';

/** Which container's log to read, and how much of it. */
export interface LogOptions {
  /** Needed if the Pod has more than one. */
  readonly container?: string | undefined;
  /** Read the log of the container's previous run. */
  readonly previous?: boolean | undefined;
  readonly tailLines?: number | undefined;
  readonly sinceSeconds?: number | undefined;
  readonly limitBytes?: number | undefined;
  readonly timestamps?: boolean | undefined;
}

/** Where and with what input a command runs. */
export interface ExecOptions {
  /** Needed if the Pod has more than one. */
  readonly container?: string | undefined;
  /** Pass secrets here: the API server's audit log records the arguments. */
  readonly stdin?: string | undefined;
}

/** What a command printed, up to 16 MiB on each stream, and how it ended. */
export interface ExecResult {
  readonly stdout: string;
  readonly stderr: string;
  readonly exitCode: number;
}

function operationOn({ namespace, name }: ObjectKey, verb: string, subresource: string): ApiOperation {
  if (!namespace || !name) throw new KeelsonError(`Cannot ${verb} pods/${subresource} without a namespace and a name.`);
  return { verb, kind: Pod, subresource, namespace, name };
}

/** What can be done with a Pod besides reading and writing it. In a program, inject `podClient({ verbs })`. */
export class PodClient {
  readonly #cluster: Cluster;
  readonly #requester: Requester;
  readonly #context: ClientContext;

  constructor(cluster: Cluster, context: ClientContext = {}) {
    this.#cluster = cluster;
    this.#requester = cluster.requester;
    this.#context = context;
  }

  /** Deletes a Pod, unless a PodDisruptionBudget forbids that. */
  async evict(pod: PodKey): Promise<Eviction> {
    const { namespace, name, uid } = pod;
    const operation = operationOn(pod, 'create', 'eviction');
    const deleteOptions = uid && { preconditions: { uid } };
    const body = JSON.stringify({
      apiVersion: 'policy/v1',
      kind: 'Eviction',
      metadata: { namespace, name },
      deleteOptions,
    });
    const reply = this.#post({ path: resourcePath(Pod, operation, {}), body }, operation);
    // To the caches it is a deletion.
    const deletion = { ...operation, verb: 'delete', kind: Pod, fieldManager: this.#cluster.fieldManager };
    const deleted = reply.then(() => ({ metadata: { namespace, name, uid } }) as KubeObject);
    const write = describeWrite({ ...deletion, readMetadata: () => Promise.resolve(undefined) }, deleted);
    this.#context.onWrite?.(write);
    try {
      await reply;
      return 'evicted';
    } catch (error) {
      if (isBlockedByBudget(error)) return 'blocked';
      const replaced = isConflict(error) && /\bUID in (the )?precondition/.test((error as ApiError).message);
      if (replaced || isNotFound(error)) return 'gone';
      throw error;
    }
  }

  /** The log so far. It rejects for more than 16 MiB, so give `tailLines` or `limitBytes` for a large one. */
  async logs(pod: ObjectKey, options: LogOptions = {}): Promise<string> {
    const operation = operationOn(pod, 'get', 'log');
    const { signal, interceptor } = this.#context;
    const path = resourcePath(Pod, operation, { ...options });
    const request = { method: 'GET', path, signal, maxReplyBytes: MAX_LOG_BYTES } as const;
    return (await this.#requester.send(request, operation, interceptor)).toString();
  }

  /** Yields each line of the log until the container ends. Leaving the loop closes the request. */
  async *followLogs(pod: ObjectKey, options: LogOptions = {}): AsyncGenerator<string, void, void> {
    const operation = operationOn(pod, 'get', 'log');
    const path = resourcePath(Pod, operation, { ...options, follow: true });
    const body = await this.#requester.watch({ method: 'GET', path, signal: this.#context.signal }, operation);
    const decoder = new TextDecoder();
    let unfinished = '';
    for await (const chunk of body) {
      const lines = (unfinished + decoder.decode(chunk, { stream: true })).split('\n');
      unfinished = (lines.at(-1)?.length ?? 0) > MAX_LINE_LENGTH ? '' : (lines.pop() ?? '');
      yield* lines;
    }
    if (unfinished) yield unfinished;
  }

  /** Runs a command in a container, without a shell, and waits for it. Check `exitCode`: a failed command does not throw. */
  async exec(pod: ObjectKey, command: readonly string[], { container, stdin }: ExecOptions = {}): Promise<ExecResult> {
    const operation = operationOn(pod, 'create', 'exec');
    if (command.length === 0) throw new KeelsonError('Cannot run an empty command. Give a program and its arguments.');
    const streams = { container, stdout: true, stderr: true, stdin: stdin !== undefined };
    const words = command.map((word) => `&command=${encodeURIComponent(word)}`).join('');
    const path = resourcePath(Pod, operation, streams) + words;
    const body = await this.#post({ path, body: stdin, upgrade: (open) => execOver(open, stdin) }, operation);
    const { stdout, stderr, status } = parseReply(body.toString(), operation) as ExecReply;
    const exit = status.details?.causes?.find(({ reason }) => reason === 'ExitCode');
    if (status.status !== 'Success' && !exit) throw statusError(status, operation, { code: 500 });
    return { stdout, stderr, exitCode: Number(exit?.message ?? 0) };
  }

  #post(request: Omit<ApiRequest, 'method'>, operation: ApiOperation): Promise<Buffer> {
    const { signal, interceptor } = this.#context;
    const beforeSend = this.#context.beforeWrite?.bind(this.#context);
    beforeSend?.();
    return this.#requester.send({ ...request, method: 'POST', signal, beforeSend }, operation, interceptor);
  }
}
