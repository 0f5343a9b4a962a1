import { ConnectionError, formatKey, type ApiRequest, type ApiResponse, type Transport } from '@keelson/kube';
import { encodeReply, isFollowedLog, parseRequest, streamed, type MemoryReply } from '../memory/index.js';
import { isBookkeeping, type SimulatedProcess, type SimulationContext } from './context.js';
import { WatchStream } from './watch-stream.js';

type ParsedRequest = NonNullable<ReturnType<typeof parseRequest>>;

/** Who causes conflicts. */
export const OTHER_WRITER = 'rival';

const THROTTLED: ApiResponse<Buffer> = {
  status: 429,
  headers: { 'retry-after': '1', 'content-type': 'text/plain' },
  body: Buffer.from('Too many requests, please try again later.\n'),
};

const BROKEN: ApiResponse<Buffer> = { status: 500, headers: {}, body: Buffer.from('etcdserver: leader changed\n') };

const describe = ({ verb, plural, subresource, namespace, name }: ParsedRequest): string =>
  `${verb} of ${plural}${subresource ? `/${subresource}` : ''}${name ? ` ${formatKey({ namespace, name })}` : ''}`;

/** One process's connection to the server. A request arrives in one step, and its reply in another. */
export class SimulatedTransport implements Transport {
  readonly server = 'the simulated API server';
  readonly #context: SimulationContext;
  readonly #peer: SimulatedProcess;

  constructor(context: SimulationContext, peer: SimulatedProcess) {
    this.#context = context;
    this.#peer = peer;
  }

  request(request: ApiRequest): Promise<ApiResponse<Buffer>> {
    return this.#exchange(request, async (target) => {
      const forbidden = this.#forbids(request);
      if (forbidden) return forbidden;
      if (target && this.#refuses('request', target, 429)) return THROTTLED;
      const writes = target && request.method !== 'GET' && !request.path.includes('dryRun=');
      if (writes && this.#refuses('attempt', target, 500)) return BROKEN;
      if (writes) this.#contest(request, target);
      const late = writes && this.#delay(target);
      if (late) await late;
      const reply = await this.#context.server.handleAsync(request, this.#peer.name);
      if (writes && !this.#peer.dead) this.#answer(target, reply);
      return encodeReply(reply);
    });
  }

  watch(sent: ApiRequest): Promise<ApiResponse<AsyncIterable<Buffer>>> {
    if (isFollowedLog(sent)) return this.request(sent).then(streamed);
    // A watch that ends in time is resumed where it was, which would only slow the run down.
    const request = { ...sent, path: sent.path.replace(/&timeoutSeconds=\d+/, '') };
    return this.#exchange(request, (target) => {
      const forbidden = this.#forbids(request);
      if (forbidden) return Promise.resolve(streamed(forbidden));
      if (target && this.#refuses('request', target, 429)) return Promise.resolve(streamed(THROTTLED));
      const stream = new WatchStream(this.#context, this.#peer, target?.plural);
      const watch = this.#context.server.watch(request, stream);
      if (watch.status !== 200) return Promise.resolve(streamed(encodeReply(watch)));
      stream.opened(() => watch.close(), request.signal);
      return Promise.resolve({ status: 200, headers: {}, body: stream });
    });
  }

  close(): Promise<void> {
    return Promise.resolve();
  }

  /** `serve` is told what the request is about, if faults may be injected into it. What was sent arrives even after an abort. */
  #exchange<T>(request: ApiRequest, serve: (target: ParsedRequest | undefined) => Promise<T>): Promise<T> {
    const { signal } = request;
    const peer = this.#peer;
    return new Promise((resolve, reject) => {
      if (peer.dead) return;
      signal?.throwIfAborted();
      request.beforeSend?.();
      const abort = (): void => reject(signal?.reason);
      signal?.addEventListener('abort', abort);
      const reply = (settle: () => void): void =>
        peer.deliver(() => {
          signal?.removeEventListener('abort', abort);
          settle();
        });
      this.#context.scheduler.add({
        run: () => {
          if (peer.dead) return;
          const target = parseRequest(request);
          serve(target && !isBookkeeping(target) ? target : undefined).then(
            (response) => reply(() => resolve(response)),
            (error: unknown) => reply(() => reject(error)),
          );
        },
      });
    });
  }

  #forbids(request: ApiRequest): ApiResponse<Buffer> | undefined {
    const refusal = this.#context.roles.refusalOf(request);
    if (refusal) this.#context.fail('permitted', refusal.problem);
    return refusal?.reply;
  }

  /** The process dies with a write on its way, which lands while its successor works. A server gives up after a minute. */
  #delay(target: ParsedRequest): Promise<void> | undefined {
    const { injector, timeline } = this.#context;
    const fault = target.subresource === 'exec' ? undefined : injector.faultAt('sent write');
    if (!fault) return undefined;
    injector.recordFired(fault, `${this.#peer.name} dies with its ${describe(target)} on the way`);
    this.#peer.die();
    return new Promise((resolve) =>
      injector.keepActive({ ...fault.duration, ms: Math.min(fault.duration.ms, 60_000) }, () => {
        timeline.add(this.#peer.name, `its ${describe(target)} lands`);
        resolve();
      }),
    );
  }

  #refuses(occasion: 'request' | 'attempt', target: ParsedRequest, code: number): boolean {
    const fault = this.#context.injector.faultAt(occasion);
    if (fault) this.#context.injector.recordFired(fault, `${this.#peer.name}'s ${describe(target)} gets a ${code}`);
    return fault !== undefined;
  }

  /** A conflict is real: someone else changes the object first, and changes it back. Watches see both. */
  #contest({ method, path, body }: ApiRequest, target: ParsedRequest): void {
    const { injector, server } = this.#context;
    if (method === 'POST' || !/[/"]resourceVersion"/.test(body ?? '')) return;
    const fault = injector.faultAt('guarded write');
    if (!fault) return;
    const [resource = ''] = path.split('?');
    const object = target.subresource ? resource.slice(0, resource.lastIndexOf('/')) : resource;
    const label = (value: string | null): MemoryReply => {
      const patch = JSON.stringify({ metadata: { labels: { 'keelson.dev/simulated-conflict': value } } });
      return server.handle(
        { method: 'PATCH', path: object, contentType: 'application/merge-patch+json', body: patch },
        OTHER_WRITER,
      );
    };
    const { admission } = server;
    server.admission = undefined;
    if (label('true').status === 200 && label(null).status === 200) {
      injector.recordFired(fault, `someone else writes just before ${this.#peer.name}'s ${describe(target)}`);
    }
    server.admission = admission;
  }

  /** Throws if the reply is lost. */
  #answer(target: ParsedRequest, reply: MemoryReply): void {
    const { injector, timeline } = this.#context;
    const { status } = reply;
    this.#peer.answered(target, reply);
    if (status >= 300) return timeline.add(this.#peer.name, `${describe(target)} is refused with ${status}`);
    const fault = injector.faultAt('reply');
    if (!fault) return;
    injector.recordFired(fault, `${this.#peer.name} gets no answer to its ${describe(target)}`);
    throw new ConnectionError('The connection broke before the reply came.', { maybeSent: true });
  }
}
