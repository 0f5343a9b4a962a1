import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { eventually } from '@keelson/testing';
import { repository, type InstalledProgram, type RunningController } from '../support/index.js';
import type { Sample } from './flatness.js';
import { total } from './metrics.js';

export const REPLICAS = 3;

const heapProbe = pathToFileURL(join(repository, 'bench/heap-probe.mjs'));
/** The heap limit is that of the shipped Deployment. */
const NODE_OPTIONS = `--max-old-space-size=384 --max-semi-space-size=4 --import=${heapProbe.href}`;

async function scrape({ url }: RunningController): Promise<string> {
  const response = await fetch(`${url}/metrics`, { signal: AbortSignal.timeout(60_000) });
  return await response.text();
}

/** The replicas, kept as a Deployment and its Service would keep them. The first is never stopped. */
export class Fleet {
  stops = 0;
  readonly #app: InstalledProgram;
  readonly #onCrash: (error: Error) => void;
  readonly #replicas = new Map<number, RunningController>();
  readonly #everStarted: RunningController[] = [];

  constructor(app: InstalledProgram, onCrash: (error: Error) => void) {
    this.#app = app;
    this.#onCrash = onCrash;
  }

  /** Starts the replicas that are missing. Each gets requests once it listens, as through its start-up Service. */
  async fill(): Promise<void> {
    const missing = [...Array(REPLICAS).keys()].filter((place) => !this.#replicas.has(place));
    await Promise.all(missing.map((place) => this.#start(place)));
  }

  async stop(place: number, signal: NodeJS.Signals): Promise<void> {
    const replica = this.#at(place);
    this.#replicas.delete(place);
    this.#unlist(replica);
    this.stops++;
    const code = await replica.stop(signal);
    if (signal === 'SIGTERM' && code !== 0) throw new Error(`SIGTERM gave exit code ${code}. ${replica.describe()}`);
  }

  async sample(): Promise<Sample> {
    const survivor = this.#at(0);
    // Garbage would hide a leak of many megabytes, so the probe collects it first.
    const printed = survivor.stdout.length;
    survivor.signal('SIGUSR2');
    await survivor.until(() => survivor.stdout.includes('retained', printed) || Promise.reject(new Error('No reply.')));
    const own = await scrape(survivor);
    return {
      heap: (total(own, 'nodejs_heap_size_used_bytes') + total(own, 'nodejs_external_memory_bytes')) / 2 ** 20,
      sockets: total(own, 'process_open_fds'),
      informers: total(own, 'keelson_informers'),
      // Keys move between replicas with their buckets, so only the sum is steady.
      tracker: total(await this.metrics(), 'keelson_tracker_dependencies'),
    };
  }

  /** The pages of all replicas, joined. */
  async metrics(): Promise<string> {
    return (await Promise.all([...this.#replicas.values()].map(scrape))).join('\n');
  }

  /** Waits until each bucket has a live owner and each replica has a bucket, so that stopping any of them matters. */
  async shared(): Promise<void> {
    const check = async (): Promise<void> => {
      const pages = await Promise.all([...this.#replicas.values()].map(scrape));
      const held = pages.map((page) => total(page, 'leader_election_master_status'));
      const buckets = pages[0]?.match(/^keelson_bucket_owned\{/gm)?.length;
      if (!held.includes(0) && held.reduce((sum, count) => sum + count) === buckets) return;
      throw new Error(`The replicas hold ${held.join(', ')} of ${buckets} buckets. ${this.#at(0).describe()}`);
    };
    await eventually(check, { timeoutMs: 120_000 });
  }

  /** How often the replicas logged each warning and error, with an example. */
  complaints(): string[] {
    const lines = this.#everStarted.flatMap(({ logs }) => logs).filter(({ level }) => /warn|error/.test(level));
    const tally = new Map<string, { count: number; example: string }>();
    for (const { level, message, ...fields } of lines) {
      const title = `${level} ${message}`;
      tally.set(title, { count: (tally.get(title)?.count ?? 0) + 1, example: JSON.stringify(fields).slice(0, 400) });
    }
    return [...tally].map(([title, { count, example }]) => `${String(count).padStart(6)} ${title} ${example}`);
  }

  async #start(place: number): Promise<void> {
    const replica = await this.#app.start({ wait: false, env: { NODE_OPTIONS } });
    this.#replicas.set(place, replica);
    this.#everStarted.push(replica);
    void replica.exited.then((code) => {
      if (this.#replicas.get(place) !== replica) return;
      this.#onCrash(new Error(`Replica ${place} exited by itself with code ${code}. ${replica.describe()}`));
    });
    await replica.ready();
  }

  #unlist({ webhookPort }: RunningController): void {
    const { ports } = this.#app.service;
    ports.splice(0, ports.length, ...ports.filter((port) => port !== webhookPort));
  }

  #at(place: number): RunningController {
    const replica = this.#replicas.get(place);
    if (!replica) throw new Error(`Replica ${place} does not run.`);
    return replica;
  }
}
