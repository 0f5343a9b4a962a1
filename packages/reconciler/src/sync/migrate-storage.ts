import { client, clock, provide, settings, token, type Part } from '@keelson/injection';
import {
  formatKey,
  isNotFound,
  KeelsonError,
  publicMessage,
  resourceName,
  sleep,
  type Client,
  type Kind,
  type KubeObject,
} from '@keelson/kube';
import { CustomResourceDefinition } from '@keelson/kube/kinds';
import { lister } from '@keelson/tracker';
import { syncController } from './sync-controller.js';

const DAY_MS = 86_400_000;

/** The options of `migrateStorage`. */
export interface MigrationOptions {
  /** How long every API server has to learn of the new storage version before objects are rewritten. Default: a minute. */
  readonly delayMs?: number;
}

/** Tries every object, so that one which a webhook refuses does not keep the others in the old version. */
async function rewriteAll(
  objects: Pick<Client<KubeObject>, 'listMetadata' | 'patch'>,
  signal: AbortSignal,
): Promise<number> {
  const keys = await objects.listMetadata({}, ({ metadata: { namespace, name } }) => ({ namespace, name }));
  const failures: string[] = [];
  for (const key of keys) {
    // The server encodes the object anew for an empty patch, and stores it if the bytes differ.
    await objects.patch(key, {}).catch((error: unknown) => {
      signal.throwIfAborted();
      if (!isNotFound(error)) failures.push(`${formatKey(key)}: ${publicMessage(error)}`);
    });
  }
  if (failures.length === 0) return keys.length;
  throw new KeelsonError(`Cannot rewrite ${failures.length} of ${keys.length} objects. The first is ${failures[0]}`);
}

/**
 * A controller that moves a kind's objects to the storage version of its CRD. Once all are rewritten it trims
 * `status.storedVersions`, after which the old versions can be removed from the CRD. It keeps no state of its own, so after a
 * crash it begins again.
 */
export function migrateStorage(kind: Kind, { delayMs = 60_000 }: MigrationOptions = {}): Part {
  const name = resourceName(kind);
  const allNamespaces = provide(token<void>(`all ${name}`), {
    inject: { settings },
    create: (given) => {
      if (!kind.namespaced || !given.settings.namespaces) return;
      throw new KeelsonError(`To migrate ${name}, the program must reach them in every namespace. Remove --namespace.`);
    },
  });
  const migration = syncController({
    name: `${kind.kind.toLowerCase().slice(0, 55)}-storage`,
    timeoutMs: DAY_MS,
    inject: {
      clock,
      definitions: lister(CustomResourceDefinition, { fields: { 'metadata.name': name } }),
      definition: client(CustomResourceDefinition, { verbs: ['status'], names: [name] }),
      objects: client(kind, { verbs: ['listMetadata', 'patch'] }),
    },
    async sync(given, { signal, log }) {
      const crd = given.definitions.get({ name });
      const version = crd?.spec.versions.find(({ storage }) => storage)?.name;
      if (!crd || !version || (crd.status?.storedVersions ?? []).every((stored) => stored === version)) return;
      await sleep(given.clock, delayMs, signal);
      const count = await rewriteAll(given.objects, signal);
      // Only the spec decides where objects are stored, and the precondition covers any change that the cache lacks.
      const { metadata } = given.definitions.get({ name }) ?? crd;
      if (metadata.uid !== crd.metadata.uid || metadata.generation !== crd.metadata.generation) return;
      const { resourceVersion } = metadata;
      await given.definition.patchStatus(
        { name },
        { metadata: { resourceVersion }, status: { storedVersions: [version] } },
      );
      log.info('Moved every object to the storage version', { resource: name, version, count });
    },
  });
  return [migration, { ...allNamespaces, controller: migration.controller }];
}
