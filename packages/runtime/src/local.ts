import { provide, token, type Provision, type Token } from '@keelson/injection';
import {
  abortable,
  isAlreadyExists,
  resourceName,
  type Client,
  type Draft,
  type Kind,
  type KubeObject,
} from '@keelson/kube';
import { CustomResourceDefinition, Namespace } from '@keelson/kube/kinds';
import { INSTALLED_BY } from './crds.js';
import { isDiscovered, whenServed, type InstallContext } from './served.js';

function installedBy<T extends KubeObject>(program: string, crd: T): T {
  const annotations = { ...crd.metadata.annotations, [INSTALLED_BY]: program };
  return { ...crd, metadata: { ...crd.metadata, annotations } };
}

export class LocalNamespace {
  readonly name: Token<string>;

  constructor(name: Token<string>) {
    this.name = name;
  }
}

/** A namespace that the program needs besides its system namespace. `--local` creates it if it is missing. */
export function localNamespace(name: Token<string>): Provision {
  return provide(token<void>(''), { inject: { name }, create: () => undefined, declares: [new LocalNamespace(name)] });
}

/** Reads first, so that a user who may not create can still run against what is there. */
async function createIfMissing<T extends KubeObject>(
  client: Client<T>,
  object: Draft<T>,
  name: string,
): Promise<boolean> {
  if (await client.get({ name })) return false;
  try {
    await client.create(object);
    return true;
  } catch (error) {
    if (isAlreadyExists(error)) return false;
    throw error;
  }
}

/**
 * The server answers the first watches of a new kind with 429. An informer on a clock that a test holds still would
 * never try again, so one on real time goes first. Any other failure is for the program's own to report.
 */
async function awaitWatchable(kind: Kind, { cluster, signal }: InstallContext): Promise<void> {
  const informer = cluster.informer(kind, { metadataOnly: true });
  const started = informer.start().catch(() => {});
  await abortable(started, signal).finally(() => informer.stop());
}

async function installKind(program: string, kind: Kind, context: InstallContext): Promise<void> {
  const { cluster, log, signal } = context;
  const name = resourceName(kind);
  const definitions = cluster.client(CustomResourceDefinition, { signal });
  const crd = kind.crd ? installedBy(program, kind.crd) : kind.standIn;
  const created = await createIfMissing(definitions, crd as Draft<CustomResourceDefinition>, name);
  if (created) log.info('Created a CustomResourceDefinition', { name });
  await whenServed(kind, context);
  if (created) await awaitWatchable(kind, context);
}

/** None, if one of the kinds is served without a CRD: the real server is there, and lacks the others by choice. */
async function needingStandIns(kinds: readonly Kind[], { cluster, signal }: InstallContext): Promise<Kind[]> {
  const found = await Promise.all(kinds.map((kind) => isDiscovered(kind, cluster)));
  if (found.every(Boolean)) return [];
  const definitions = cluster.client(CustomResourceDefinition, { signal });
  const served = kinds.filter((_, index) => found[index]);
  const crds = await Promise.all(served.map((kind) => definitions.get({ name: resourceName(kind) })));
  return crds.every(Boolean) ? kinds.filter((_, index) => !found[index]) : [];
}

/** Creates what a program's manifests would have, where it is missing. Nothing that exists is changed. */
export async function install(
  program: string,
  namespaces: readonly string[],
  kinds: readonly Kind[],
  context: InstallContext,
): Promise<void> {
  const { cluster, log, signal } = context;
  for (const name of new Set(namespaces)) {
    if (await createIfMissing(cluster.client(Namespace, { signal }), { metadata: { name } }, name)) {
      log.info('Created a namespace', { name });
    }
  }
  const distinct = [...new Set(kinds)];
  const foreign = distinct.filter(({ crd, standIn }) => !crd && standIn);
  const wanted = [...distinct.filter(({ crd }) => crd), ...(await needingStandIns(foreign, context))];
  await Promise.all(wanted.map((kind) => installKind(program, kind, context)));
}
