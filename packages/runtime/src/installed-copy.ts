import { hostname } from 'node:os';
import { flattenParts, provide, token, type Part, type Plan, type Provision, type Settings } from '@keelson/injection';
import { isForbidden, isNotFound, KeelsonError, sleep, systemClock, type Frozen } from '@keelson/kube';
import { Deployment, Lease } from '@keelson/kube/kinds';
import { AdmissionWebhook } from '@keelson/webhook';
import type { InstallContext } from './served.js';

const POLL_MS = 500;
/** A Lease whose last renewal is this old has expired, even if this machine's clock is somewhat wrong. */
const LONG_EXPIRED_MS = 2 * 3_600_000;
const LOCAL_MARK = '_local';

/** Names a `--local` run in its Leases, so that another can tell it from an installed replica. */
export const localHostname = (name: string = hostname()): string => `${name}${LOCAL_MARK}`;

class ControllerName {
  readonly name: string;

  constructor(name: string) {
    this.name = name;
  }
}

/** Declares the names of the controllers among some parts, which their Leases are named after. */
export function controllerNames(parts: Part): Provision {
  const declares = flattenParts(parts).flatMap(({ controller }) => (controller ? new ControllerName(controller) : []));
  return provide(token<void>(''), { create: () => undefined, declares });
}

/** Pods count whether or not they are ready. A Deployment has none where no controller manager runs. */
function hasPods(deployment: Frozen<Deployment> | undefined): boolean {
  if (!deployment || deployment.metadata.deletionTimestamp || deployment.spec?.replicas === 0) return false;
  return !!deployment.status?.replicas;
}

/** A developer may lack the right to read it, and can then still run the program. */
function unlessUnreadable(error: unknown): undefined {
  if (isForbidden(error) || isNotFound(error)) return undefined;
  throw error;
}

/**
 * Keeps a `--local` run away from an installed copy of the program. With the same Leases it would take that copy's keys,
 * with Leases of its own both would reconcile them, and either way its webhooks would judge the same requests.
 */
export class InstalledCopy {
  readonly #leasePrefixes: readonly string[];
  readonly #hasWebhooks: boolean;
  readonly #key: { readonly namespace: string; readonly name: string };
  readonly #context: InstallContext;

  constructor(plan: Plan, { program, systemNamespace }: Settings, context: InstallContext) {
    this.#leasePrefixes = plan.declared(ControllerName).map(({ name }) => `${program}.${name}.`);
    this.#hasWebhooks = plan.declared(AdmissionWebhook).length > 0;
    this.#key = { namespace: systemNamespace, name: program };
    this.#context = context;
  }

  /** Throws if there is one. Otherwise calls back if one is installed or scaled up before the run stops. */
  async assertAbsent(appeared: (error: KeelsonError) => void): Promise<void> {
    if (this.#leasePrefixes.length === 0 && !this.#hasWebhooks) return;
    const { cluster, signal } = this.#context;
    const deployment = await cluster.client(Deployment, { signal }).get(this.#key).catch(unlessUnreadable);
    const conflict = await this.#conflict(hasPods(deployment));
    if (conflict) throw conflict;
    if (!hasPods(deployment)) this.#watch(appeared);
  }

  #watch(appeared: (error: KeelsonError) => void): void {
    const { cluster, signal, log } = this.#context;
    const { namespace, name } = this.#key;
    signal.throwIfAborted();
    const informer = cluster.informer(Deployment, { namespace, fields: { 'metadata.name': name } });
    signal.addEventListener('abort', () => void informer.stop(), { once: true });
    const check = (): void => {
      if (signal.aborted || !hasPods(informer.get(this.#key))) return;
      void informer.stop();
      appeared(this.#deployed());
    };
    informer.start().then(
      () => {
        informer.changes.subscribe(check);
        check();
      },
      (error: unknown) => log.debug('Cannot watch for an installed copy', { error }),
    );
  }

  async #conflict(deployed: boolean): Promise<KeelsonError | undefined> {
    const held = await this.#heldByInstalled();
    const shared = held.filter(({ metadata }) =>
      this.#leasePrefixes.some((prefix) => metadata.name.startsWith(prefix)),
    );
    // Copies that run different controllers, as two Secret keepers do, can share a system namespace.
    if (held.length > 0 && shared.length === 0 && !this.#hasWebhooks) return undefined;
    if (deployed) return this.#deployed();
    const live = await this.#firstRenewed(this.#hasWebhooks ? held : shared);
    if (!live) return undefined;
    const lease = `${this.#key.namespace}/${live.metadata.name}`;
    return this.#refusal(`${live.spec?.holderIdentity} holds the Lease ${lease}`, 'Stop that copy');
  }

  async #heldByInstalled(): Promise<Lease[]> {
    const { cluster, signal } = this.#context;
    const { namespace, name } = this.#key;
    const selector = { matchLabels: { 'keelson.dev/program': name } };
    const leases = await cluster.client(Lease, { signal }).list({ namespace, selector }).catch(unlessUnreadable);
    return (leases ?? []).filter(({ spec: { holderIdentity, renewTime = '' } = {} }) => {
      const isInstalled = holderIdentity && !holderIdentity.includes(`${LOCAL_MARK}_`);
      return isInstalled && systemClock.now() - Date.parse(renewTime) < LONG_EXPIRED_MS;
    });
  }

  /** A replica that was killed still shows as the holder. Only a renewal proves that it runs. */
  async #firstRenewed(leases: readonly Lease[]): Promise<Lease | undefined> {
    const { signal, log } = this.#context;
    if (leases.length === 0) return undefined;
    log.info('Waiting to see whether the holder of a Lease is still running', { lease: leases[0]?.metadata.name });
    const renewals = new Map(leases.map(({ metadata, spec }) => [metadata.name, spec?.renewTime]));
    const seconds = Math.max(...leases.map(({ spec }) => spec?.leaseDurationSeconds ?? 0));
    const deadline = systemClock.monotonic() + seconds * 1000;
    while (systemClock.monotonic() < deadline) {
      await sleep(systemClock, POLL_MS, signal);
      const held = (await this.#heldByInstalled()).filter(({ metadata }) => renewals.has(metadata.name));
      const renewed = held.find(({ metadata, spec }) => renewals.get(metadata.name) !== spec?.renewTime);
      if (renewed || held.length === 0) return renewed;
    }
    return undefined;
  }

  #deployed(): KeelsonError {
    const { namespace, name } = this.#key;
    const fix = `Stop that copy with "kubectl -n ${namespace} scale deployment ${name} --replicas=0"`;
    return this.#refusal(`the Deployment ${namespace}/${name} has replicas`, fix);
  }

  #refusal(evidence: string, fix: string): KeelsonError {
    return new KeelsonError(
      `${this.#key.name} is installed in this cluster: ${evidence}. A --local run would take over its work. ` +
        `${fix}, or use another cluster.`,
    );
  }
}
