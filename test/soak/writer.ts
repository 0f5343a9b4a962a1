import { setTimeout as delay } from 'node:timers/promises';
import { ApiError, messageOf, type Cluster } from '@keelson/kube';
import { idOf } from './manifests.js';
import type { Tenant, Write } from './tenant.js';

const PATIENCE_MS = 180_000;
const RETRY_MS = 500;
const CHURN_PAUSE_MS = 2000;

/** Sends the tenants' writes, and repeats each through outages, as a deployment tool would. */
export class Writer {
  written = 0;
  retried = 0;
  /** Answers that called a valid manifest invalid. No outage excuses those. */
  readonly refusals: string[] = [];
  readonly #cluster: Cluster;
  readonly #signal: AbortSignal;

  constructor(cluster: Cluster, signal: AbortSignal) {
    this.#cluster = cluster;
    this.#signal = signal;
  }

  async sendAll(writes: readonly Write[]): Promise<void> {
    for (const write of writes) await this.#send(write);
  }

  /** Ends only between writes, so the cluster has all that the tenant has declared. */
  async churn(tenant: Tenant, goesOn: () => boolean): Promise<void> {
    while (goesOn()) {
      await Promise.all([this.#send(tenant.next()), delay(CHURN_PAUSE_MS, undefined, { signal: this.#signal })]);
    }
  }

  async #send(write: Write): Promise<void> {
    const deadline = performance.now() + PATIENCE_MS;
    for (;;) {
      try {
        await this.#try(write);
        this.written++;
        return;
      } catch (cause) {
        const failure = `Cannot ${write.verb} ${idOf(write.manifest)}: ${messageOf(cause)}`;
        if (cause instanceof ApiError && [400, 422].includes(cause.code)) this.refusals.push(failure);
        if (performance.now() > deadline) throw new Error(failure, { cause });
        this.retried++;
        await delay(RETRY_MS, undefined, { signal: this.#signal });
      }
    }
  }

  async #try({ verb, kind, manifest }: Write): Promise<unknown> {
    const client = this.#cluster.client(kind, { signal: this.#signal });
    const { metadata } = manifest;
    if (verb === 'delete') return await client.delete(metadata);
    const stored = verb === 'apply' ? undefined : await client.get(metadata);
    if (stored?.metadata.deletionTimestamp) throw new Error('Its predecessor still waits for a finalizer.');
    if (verb !== 'replace') return await client.apply(manifest, { force: true });
    if (!stored) return await client.create(manifest);
    const { resourceVersion } = stored.metadata;
    return await client.update({ ...manifest, metadata: { ...metadata, resourceVersion } });
  }
}
