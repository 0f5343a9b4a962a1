import { isIPv6 } from 'node:net';
import { abortable, ConnectionError, withDeadline } from '@keelson/kube';
import { EndpointSlice } from '@keelson/kube/kinds';
import type { WebhookContext } from '../named-object.js';
import { notAnswering, Probe } from './probe.js';
import type { ScopeRevision } from './scope-revisions.js';

/** Each API server keeps its own address in this EndpointSlice for as long as it runs. */
export const API_SERVER_ENDPOINTS = { namespace: 'default', name: 'kubernetes' };
const ANSWER_TIMEOUT_MS = 4000;
/**
 * A single address may be that of a load balancer, which chooses an API server for each new connection. If it picks one
 * of three at random, these 24 connections all miss a given one once in 17,000 times.
 */
const ROUNDS_THROUGH_BALANCER: undefined[][] = Array.from({ length: 6 }, () => Array.from({ length: 4 }));

/** Asks each API server that the cluster lists which revision of the mutating webhook configuration it uses. */
export class ApiServers {
  readonly #context: WebhookContext;
  /** No API server goes back to an earlier revision, and one that starts reads the latest. */
  readonly #inUse = new WeakSet<ScopeRevision>();
  /** The checks under way, by revision. Concurrent admissions share one, so it does not end with any one's signal. */
  readonly #asking = new Map<number, Promise<boolean>>();

  constructor(context: WebhookContext) {
    this.#context = context;
  }

  async allUse(wanted: ScopeRevision, signal: AbortSignal): Promise<boolean> {
    // A local run is called at a loopback address, so only an API server on its own machine can call it.
    if (this.#context.settings.local || this.#inUse.has(wanted)) return true;
    const { revision } = wanted;
    const asking = this.#asking.get(revision) ?? this.#ask(wanted).finally(() => this.#asking.delete(revision));
    this.#asking.set(revision, asking);
    return await abortable(asking, signal);
  }

  async #ask(wanted: ScopeRevision): Promise<boolean> {
    const addresses = await this.#addresses();
    for (const round of addresses.length > 1 ? [addresses] : ROUNDS_THROUGH_BALANCER) {
      const behind = await Promise.all(round.map((address) => this.#isBehind(address, wanted)));
      if (behind.includes(true)) return false;
    }
    this.#inUse.add(wanted);
    return true;
  }

  async #addresses(): Promise<string[]> {
    const slice = await this.#context.cluster.client(EndpointSlice).get(API_SERVER_ENDPOINTS);
    const port = slice?.ports?.[0]?.port ?? 443;
    const hosts = slice?.endpoints?.flatMap(({ addresses }) => addresses) ?? [];
    return hosts.map((host) => `${isIPv6(host) ? `[${host}]` : host}:${port}`);
  }

  /** A server that takes no connection is not waited for: it is down, or a firewall would make the wait endless. */
  async #isBehind(address: string | undefined, wanted: ScopeRevision): Promise<boolean> {
    const { clock, log } = this.#context;
    const cluster = this.#context.cluster.apiServerAt(address);
    if (!cluster) return false;
    const probe = new Probe({ ...this.#context, cluster }, 'mutating');
    try {
      const deadline = { clock, ms: ANSWER_TIMEOUT_MS, error: notAnswering };
      const revision = await withDeadline(deadline, (limit) => probe.send(limit));
      const error = probe.lastError;
      if (!(error instanceof ConnectionError) || error.maybeSent) return (revision ?? -Infinity) < wanted.revision;
      log.warn('Cannot ask an API server which webhook configuration it uses', { address, error });
      return false;
    } catch (error) {
      log.warn('An API server does not say which webhook configuration it uses', { address, error });
      return true;
    } finally {
      await cluster.close();
    }
  }
}
