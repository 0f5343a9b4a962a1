// Stands in for `valkey-server` in table tests and simulations: roles, replication, and one disk for each claim.
import type { Frozen } from 'keelson';
import { Pod } from 'keelson/kinds';
import type { ExecRequest, SimulatedState } from 'keelson/testing';

const SYNC_MS = 1500;

interface Data {
  keys: string[];
  offset: number;
}

interface FakeServer {
  readonly ip: string | undefined;
  readonly data: Data;
  /** Absent on a primary. */
  follows: string | undefined;
  /** When the link to its primary is up. */
  syncedAt: number;
}

type Cluster = Pick<SimulatedState, 'list' | 'clock'>;

export class FakeServers {
  /** By Pod and restart, since a container that restarts forgets its role. */
  readonly #servers = new Map<string, FakeServer>();
  readonly #disks = new Map<string, Data>();
  #live: FakeServer[] = [];

  /** The keys of each primary, as of the last command. */
  get primaries(): string[][] {
    return this.#live.filter(({ follows }) => !follows).map(({ data }) => data.keys);
  }

  /** Writes a key through the Pod that a Service selects, and lets the replicas have it. */
  set(cluster: Cluster, podName: string | undefined, key: string): void {
    const pod = cluster.list(Pod).find(({ metadata }) => metadata.name === podName);
    const server = pod && this.#serverIn(pod);
    if (!server || server.follows) throw new Error(`${podName} is not a primary.`);
    Object.assign(server.data, { keys: [...server.data.keys, key], offset: server.data.offset + 1 });
    this.#replicate(cluster);
  }

  exec({ pod, command }: ExecRequest, cluster: Cluster): { stdout?: string; exitCode?: number } {
    const now = cluster.clock.now();
    const server = this.#serverIn(pod);
    this.#replicate(cluster);
    if (!this.#live.includes(server)) return { exitCode: 1 };
    const [verb, first, second] = command.slice(4);
    if (verb === 'REPLICAOF')
      Object.assign(server, { follows: first === 'NO' ? undefined : first, syncedAt: now + SYNC_MS });
    if (verb === 'FAILOVER') {
      const heir = this.#live.find((one) => one.ip === second && this.#sourceOf(one, now) === server);
      if (!heir) return { exitCode: 1 };
      heir.follows = undefined;
      Object.assign(server, { follows: heir.ip, syncedAt: now });
    }
    const info = [
      `role:${server.follows ? 'slave' : 'master'}`,
      ...(server.follows
        ? [`master_host:${server.follows}`, `master_link_status:${this.#sourceOf(server, now) ? 'up' : 'down'}`]
        : []),
      'master_failover_state:no-failover',
      `master_repl_offset:${server.data.offset}`,
      ...(server.data.keys.length > 0 ? [`db0:keys=${server.data.keys.length}`] : []),
    ];
    return { stdout: verb ? 'OK\n' : info.join('\r\n') };
  }

  #serverIn({ metadata, spec, status }: Frozen<Pod>): FakeServer {
    const id = `${metadata.uid} ${status?.containerStatuses?.[0]?.restartCount}`;
    const disk = `${metadata.namespace}/${spec?.volumes?.[0]?.persistentVolumeClaim?.claimName ?? id}`;
    const data = this.#disks.get(disk) ?? { keys: [], offset: 0 };
    const server = this.#servers.get(id) ?? { ip: status?.podIP, data, follows: '127.0.0.1', syncedAt: 0 };
    this.#disks.set(disk, data);
    this.#servers.set(id, server);
    return server;
  }

  #sourceOf({ follows, syncedAt }: FakeServer, now: number): FakeServer | undefined {
    return follows && syncedAt <= now ? this.#live.find((one) => one.ip === follows && !one.follows) : undefined;
  }

  /** A replica takes whatever its primary has, even if that is less. */
  #replicate({ list, clock }: Cluster): void {
    const running = list(Pod).filter(({ status }) => status?.containerStatuses?.[0]?.state?.running);
    this.#live = running.map((pod) => this.#serverIn(pod));
    for (const server of this.#live) Object.assign(server.data, this.#sourceOf(server, clock.now())?.data);
  }
}
