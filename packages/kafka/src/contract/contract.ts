import { client, runControl, token, type Injected, type Token } from '@keelson/injection';
import { KeelsonError } from '@keelson/kube';
import { ConfigMap } from '@keelson/kube/kinds';
import { lister } from '@keelson/tracker';
import { configNamespace, settings } from '../config/index.js';
import type { Change } from './document.js';
import { ContractFullError, ResourceMissingError } from './errors.js';
import { contractKey } from './generation.js';
import type { Egress, Ingress, Resource } from './messages.js';
import { EGRESS, encode } from './schema.js';
import { versions } from './version.js';
import { contractWriter } from './writer.js';

/**
 * The data plane's contract, for one run. Each method resolves once the change is stored, and lends out the run's
 * worker until then. The key runs again when the outcome would differ: its entry is edited or deleted, or what kept it
 * out is gone. Changes to other entries do not enqueue it.
 */
export interface Contract {
  /** Keeps the resource's egresses. Rejects with `ContractFullError`. */
  putResource(resource: Resource): Promise<void>;
  /** Changes only who may send, if the contract has the resource. Rejects with `ContractFullError`. */
  putIngress(uid: string, ingress: Ingress): Promise<void>;
  /** Its egresses go with it. */
  removeResource(uid: string): Promise<void>;
  /** Moves the egress if it is in another resource. Rejects with `ContractFullError` or `ResourceMissingError`. */
  putEgress(resourceUid: string, egress: Egress): Promise<void>;
  /** Removes it from whichever resource has it, unless that is the one with the UID `unlessIn`. */
  removeEgress(uid: string, unlessIn?: string): Promise<void>;
  /** Rejects with `ContractFullError`. */
  putTrustBundles(bundles: readonly string[]): Promise<void>;
}

const MAX_WRITES = 3;

const needs = {
  run: runControl,
  maps: lister(ConfigMap, { namespace: configNamespace }),
  liveMaps: client(ConfigMap, { namespace: configNamespace, verbs: ['get'] }),
  writer: contractWriter,
  versions,
  settings,
};

async function ensure(given: Injected<typeof needs>, change: Change): Promise<void> {
  const { run, maps, writer } = given;
  // What cannot be encoded must fail here, and not in a batch with the changes of others.
  if (change.type === 'putEgress') encode(EGRESS, change.egress);
  const key = contractKey(given.settings);
  // This replaces the last run's tracked read, through which our own write would enqueue the key.
  maps.get(key, { select: () => true });
  // With its namespace gone, the contract cannot be made again, and that must not hold up a finalizer.
  if ('uid' in change && !maps.get(key, { track: false }) && !(await given.liveMaps.get(key))) return;
  for (let writes = 0; ; writes++) {
    const version = given.versions.of(maps.get(key, { track: false }));
    const plan = version.document.plan(change);
    // A cache that lags may not show what another replica has added, and a finalizer gets no second chance.
    const restsOnAbsence = plan.state === 'no resource' || 'uid' in change;
    if (plan.state !== 'due' && (writes > 0 || !(restsOnAbsence || version.damaged))) {
      maps.get(key, { select: (map) => given.versions.of(map).document.plan(change).state });
      if (plan.state === 'full') throw new ContractFullError(plan.neededBytes);
      if (plan.state === 'no resource') throw new ResourceMissingError();
      return;
    }
    if (writes === MAX_WRITES)
      throw new KeelsonError(`Something keeps undoing changes to ${key.name}. Stop any other Kafka control plane.`);
    await run.park(writer.submit(run, change));
  }
}

export const contract: Token<Contract> = token('contract', {
  scope: 'run',
  inject: needs,
  create: (given): Contract => ({
    putResource: (resource) => ensure(given, { type: 'putResource', resource: structuredClone(resource) }),
    removeResource: (uid) => ensure(given, { type: 'removeResource', uid }),
    putEgress: (resourceUid, egress) =>
      ensure(given, { type: 'putEgress', resourceUid, egress: structuredClone(egress) }),
    removeEgress: (uid, unlessIn) => ensure(given, { type: 'removeEgress', uid, unlessIn }),
    putIngress: (uid, ingress) => ensure(given, { type: 'putIngress', uid, ingress: structuredClone(ingress) }),
    putTrustBundles: (bundles) => ensure(given, { type: 'putTrustBundles', bundles }),
  }),
});
