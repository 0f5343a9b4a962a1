import type { Logger } from '@keelson/injection';
import {
  KeelsonError,
  KindNotServedError,
  resourceName,
  sleep,
  systemClock,
  type Cluster,
  type Kind,
} from '@keelson/kube';
import { CustomResourceDefinition } from '@keelson/kube/kinds';

const POLL_MS = 25;
const SERVED_TIMEOUT_MS = 30_000;

/** What the steps that prepare a cluster for a program share. The signal aborts when the program stops. */
export interface InstallContext {
  readonly cluster: Cluster;
  readonly log: Logger;
  readonly signal: AbortSignal;
}

type KindNames = Pick<Kind, 'group' | 'version' | 'apiVersion' | 'kind' | 'plural'>;

export async function isDiscovered(kind: KindNames, cluster: Cluster): Promise<boolean> {
  try {
    await cluster.discovery.find(kind);
    return true;
  } catch (error) {
    if (error instanceof KindNotServedError) return false;
    throw error;
  }
}

/** Throws if waiting will not help. */
async function isServed(kind: KindNames, { cluster, signal }: InstallContext): Promise<boolean> {
  const name = resourceName(kind);
  const crd = await cluster.client(CustomResourceDefinition, { signal }).get({ name });
  if (!crd || crd.metadata.deletionTimestamp) {
    throw new KeelsonError(`The CustomResourceDefinition ${name} is being deleted. Start again once it is gone.`);
  }
  if (!crd.spec.versions.some((version) => version.served && version.name === kind.version)) {
    throw new KeelsonError(
      `The CustomResourceDefinition ${name} in the cluster does not serve ${kind.version}, and --local never replaces one. ` +
        `Have the project that installed it upgrade it. If that is this program, run the setup.sh of its manifests.`,
    );
  }
  const conditions = crd.status?.conditions ?? [];
  if (!conditions.some(({ type, status }) => type === 'Established' && status === 'True')) {
    const names = conditions.find(({ type }) => type === 'NamesAccepted');
    if (names?.status !== 'False') return false;
    throw new KeelsonError(
      `The API server refuses the names of ${name}: ${names.message}. Rename it, or delete the definition that has them.`,
    );
  }
  return await isDiscovered(kind, cluster);
}

/** Waits until the API server serves a kind whose CustomResourceDefinition is stored. */
export async function whenServed(kind: KindNames, context: InstallContext): Promise<void> {
  const deadline = systemClock.monotonic() + SERVED_TIMEOUT_MS;
  while (!(await isServed(kind, context))) {
    if (systemClock.monotonic() > deadline) {
      throw new KeelsonError(
        `${kind.kind} in ${kind.apiVersion} is not served after ${SERVED_TIMEOUT_MS / 1000} s. See: kubectl describe crd ${resourceName(kind)}`,
      );
    }
    await sleep(systemClock, POLL_MS, context.signal);
  }
}
