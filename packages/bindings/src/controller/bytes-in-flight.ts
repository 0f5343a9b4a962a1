import { token, type RunControl, type Token } from '@keelson/injection';
import { abortable, type Frozen, type KubeObject } from '@keelson/kube';

const MIB = 1 << 20;

/**
 * Counted in bytes of stored JSON. A write takes about ten times as much memory: its reply, its review with the old and
 * the new object, and its watch events are each held as bytes, as text and parsed.
 */
const MAX_BYTES = 8 * MIB;
/** A namespace whose writes are slow, as behind its own webhook, leaves room for the others. */
const MAX_NAMESPACE_BYTES = 4 * MIB;
/** Only small requests may use this much more, so that large ones in several namespaces do not hold them up. */
const RESERVE_BYTES = 4 * MIB;
const SMALL_BYTES = MIB / 8;
/** What a request costs, however small its object. */
const MIN_BYTES = MIB / 64;
/** etcd stores nothing larger by default. */
const MAX_OBJECT_BYTES = 1.5 * MIB;

/** The causes of runs leave out a field whose name begins so, since the stored object does not have it. */
const WHOLE_BYTES = 'keelson.dev/trimmed-from-bytes';

/** Notes on what is cached of a workload how large the whole of it is. */
export function withSize(cached: KubeObject, whole: KubeObject): KubeObject {
  const metadata = { ...cached.metadata, [WHOLE_BYTES]: Buffer.byteLength(JSON.stringify(whole)) };
  return { ...cached, metadata };
}

/** A workload that does not come from the cache may be as large as any. */
export function sizeOf(workload: Frozen<KubeObject> | undefined): number {
  return (workload?.metadata as { [WHOLE_BYTES]?: number } | undefined)?.[WHOLE_BYTES] ?? MAX_OBJECT_BYTES;
}

interface Request {
  readonly bytes: number;
  grant(): void;
}

interface NamespaceQueue {
  bytes: number;
  /** Oldest first. */
  readonly waiting: Set<Request>;
}

/** Bounds the size of all workloads that the process reads or writes at one time. Namespaces take turns. */
export class BytesInFlight {
  /** In the order of their turns. */
  readonly #queues = new Map<string, NamespaceQueue>();
  #bytes = 0;

  /** Does the work once there is room for it. Until then the run gives up its worker, and its deadline stands still. */
  async within<T>(run: RunControl, namespace: string, size: number, work: (waited: boolean) => Promise<T>): Promise<T> {
    const queue = this.#queues.get(namespace) ?? { bytes: 0, waiting: new Set() };
    this.#queues.set(namespace, queue);
    let resolve: (() => void) | undefined;
    const request = { bytes: Math.max(MIN_BYTES, Math.min(size, MAX_NAMESPACE_BYTES)), grant: (): void => resolve?.() };
    queue.waiting.add(request);
    try {
      this.#grantAll();
      const waits = queue.waiting.has(request);
      if (waits) await run.park(abortable(new Promise<void>((done) => (resolve = done)), run.signal));
      return await work(waits);
    } finally {
      if (!queue.waiting.delete(request)) this.#add(queue, -request.bytes);
      if (queue.bytes === 0 && queue.waiting.size === 0) this.#queues.delete(namespace);
      this.#grantAll();
    }
  }

  #grantAll(): void {
    /** A large request whose turn it is must not be passed for ever by smaller ones. */
    let largeWaits = false;
    // A queue that is served moves to the end, where this loop meets it again.
    for (const [namespace, queue] of this.#queues) {
      const [request] = queue.waiting;
      if (!request || queue.bytes + request.bytes > MAX_NAMESPACE_BYTES) continue;
      const total = this.#bytes + request.bytes;
      if (request.bytes > SMALL_BYTES) largeWaits ||= total > MAX_BYTES;
      if (request.bytes > SMALL_BYTES ? largeWaits : total > MAX_BYTES + RESERVE_BYTES) continue;
      queue.waiting.delete(request);
      this.#add(queue, request.bytes);
      this.#queues.delete(namespace);
      this.#queues.set(namespace, queue);
      request.grant();
    }
  }

  #add(queue: NamespaceQueue, bytes: number): void {
    queue.bytes += bytes;
    this.#bytes += bytes;
  }
}

export const bytesInFlight: Token<BytesInFlight> = token('bytes of workloads in flight', {
  create: () => new BytesInFlight(),
});
