import { formatKey, isRecord, resourceName, type Kind } from '@keelson/kube';
import { describeObject, identify } from '../diff.js';
import type { MemoryReply, MemoryRequest, MemoryServer, Stored } from '../memory/index.js';
import type { Fault } from './faults.js';
import type { Settling } from './settling.js';
import type { Stage } from './stage.js';
import type { User } from './user.js';

/** An object of the user's, and the number of steps after which the scenario pauses to make it anew. */
export interface Opening {
  readonly pause: number;
  readonly id: string;
}

interface History {
  readonly kind: Kind;
  readonly created: Stored;
  /** The user's writes to it, from its creation on. */
  readonly requests: MemoryRequest[];
}

/** Deleting these takes along what the user would not make again. */
const CONTAINERS = ['Namespace', 'CustomResourceDefinition'];

function withoutIdentity(request: MemoryRequest): MemoryRequest {
  const body: unknown = JSON.parse(request.body ?? 'null');
  if (!isRecord(body) || !isRecord(body['metadata'])) return request;
  const { uid: _uid, resourceVersion: _version, ...metadata } = body['metadata'];
  return { ...request, body: JSON.stringify({ ...body, metadata }) };
}

/** Deletes an object of the user's, and makes it again under the same name by repeating the user's writes. */
export class Recreation {
  /** Where it could have struck in this run. */
  readonly openings: Opening[] = [];
  /** The object that has been deleted and is not yet gone. */
  awaited: Stored | undefined;
  readonly #server: MemoryServer;
  readonly #kinds: readonly string[] | undefined;
  readonly #histories = new Map<string, History>();
  #pauses = 0;

  constructor(server: MemoryServer, kinds: readonly Kind[] | undefined) {
    this.#server = server;
    this.#kinds = kinds?.map(resourceName);
  }

  wrote(request: MemoryRequest, { status, body }: MemoryReply): void {
    if (status >= 300 || request.method === 'DELETE' || request.path.includes('dryRun=')) return;
    const object = body as Stored;
    const kind = this.#server.kindOf(object);
    if (!kind || !object.metadata?.uid) return;
    // Whatever names an object by its UID would be left dangling.
    for (const [id, { created }] of this.#histories) {
      if (id !== identify(object) && request.body?.includes(created.metadata.uid ?? '')) this.#histories.delete(id);
    }
    const wanted = this.#kinds?.includes(resourceName(kind)) ?? true;
    if (status === 201 && wanted && !CONTAINERS.includes(kind.kind) && !object.metadata.generateName) {
      this.#histories.set(identify(object), { kind, created: object, requests: [] });
    }
    this.#histories.get(identify(object))?.requests.push(request);
  }

  /** Counts a pause of the scenario, and returns its number. */
  pause(): number {
    for (const [id, history] of this.#histories)
      if (this.#live(history)) this.openings.push({ pause: this.#pauses, id });
    return this.#pauses++;
  }

  /** With `calmly`, the run settles before and after each half. */
  async strike(fault: Fault, id: string, stage: Stage, user: User, calmly: Settling | undefined): Promise<void> {
    const history = this.#histories.get(id);
    await calmly?.settled();
    const old = history && this.#live(history);
    if (!history || !old) return;
    const { kind, requests } = history;
    const { namespace, name } = old.metadata;
    stage.disturber.struck(fault, `the user makes ${describeObject(old)} anew`);
    const base = `${kind.group ? '/apis' : '/api'}/${kind.apiVersion}${namespace ? `/namespaces/${namespace}` : ''}`;
    this.awaited = old;
    await user.send({ method: 'DELETE', path: `${base}/${kind.plural}/${encodeURIComponent(name)}` });
    await user.turn(() => this.#server.get(kind, old.metadata) !== undefined);
    await calmly?.settled();
    for (const request of requests) {
      const { status } = await user.send(withoutIdentity(request));
      if (status >= 300 && request === requests[0]) {
        return stage.fail(
          'scenario',
          `Cannot create ${kind.kind} ${formatKey(old.metadata)} again: the answer is ${status}.`,
        );
      }
    }
    this.awaited = undefined;
    await (calmly ? calmly.settled() : user.turn());
  }

  #live({ kind, created }: History): Stored | undefined {
    const object = this.#server.get(kind, created.metadata);
    return object?.metadata.deletionTimestamp ? undefined : object;
  }
}
