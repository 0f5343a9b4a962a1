// Stands in for `valkey-server` in table tests and simulations: roles, replication, and one disk for each claim.
import type { Frozen } from 'keelson';
import { Pod, Service } from 'keelson/kinds';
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

  /** What clients find: the keys behind each Service, or `null` where it leads to no primary. */
  served(cluster: Cluster): (string[] | null)[] {
    return cluster.list(Service).map((service) => this.#primaryBehind(service, cluster)?.data.keys ?? null);
  }

  /** How many servers take writes. */
  primaries(cluster: Cluster): number {
    return this.#running(cluster).filter(({ follows }) => !follows).length;
  }

  /** Writes a key through a Service, and lets the replicas have it. */
  set(cluster: Cluster, service: Frozen<Service>, key: string): void {
    const server = this.#primaryBehind(service, cluster);
    if (!server) throw new Error(`${service.metadata.name} leads to no primary.`);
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

  #running({ list }: Cluster, name?: string): FakeServer[] {
    return list(Pod)
      .filter(
        ({ metadata, status }) =>
          (name ?? metadata.name) === metadata.name && status?.containerStatuses?.[0]?.state?.running,
      )
      .filter(({ spec }) => spec?.containers[0]?.name === 'valkey')
      .map((pod) => this.#serverIn(pod));
  }

  #primaryBehind({ spec }: Frozen<Service>, cluster: Cluster): FakeServer | undefined {
    return this.#running(cluster, spec?.selector?.['statefulset.kubernetes.io/pod-name']).find(
      ({ follows }) => !follows,
    );
  }

  /** A replica takes whatever its primary has, even if that is less. */
  #replicate(cluster: Cluster): void {
    const { clock } = cluster;
    this.#live = this.#running(cluster);
    for (const server of this.#live) Object.assign(server.data, this.#sourceOf(server, clock.now())?.data);
  }
}
