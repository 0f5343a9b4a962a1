import type { Logger } from '@keelson/injection';
import { Cluster, connect, isRecord, KeelsonError, retryOnConflict, thaw } from '@keelson/kube';
import { CustomResourceDefinition } from '@keelson/kube/kinds';
import { crdsOf, INSTALLED_BY } from './crds.js';
import { whenServed, type InstallContext } from './served.js';
import { outlineFor } from './outline.js';
import type { Program } from './program.js';
import type { StartOptions } from './start.js';

/** `setup.sh` applies CRDs as this manager too, so either can upgrade what the other installed. */
const FIELD_MANAGER = 'keelson';

const at = (value: unknown, ...path: string[]): unknown =>
  path.reduce((parent, key) => (isRecord(parent) && Object.hasOwn(parent, key) ? parent[key] : undefined), value);

/**
 * Another project that installs over a CRD may leave our annotation in place, but takes over `spec.versions`, which is
 * atomic. So one field manager must hold both.
 */
function isInstalledBy(program: string, { metadata }: CustomResourceDefinition): boolean {
  return (
    metadata.annotations?.[INSTALLED_BY] === program &&
    !!metadata.managedFields?.some(
      ({ fieldsV1 }) =>
        at(fieldsV1, 'f:spec', 'f:versions') && at(fieldsV1, 'f:metadata', 'f:annotations', `f:${INSTALLED_BY}`),
    )
  );
}

/** Adds to a schema the properties that only the installed one has, or the API server would drop their stored values. */
function keepProperties(schema: unknown, installed: unknown): void {
  if (!isRecord(schema) || !isRecord(installed) || schema['type'] !== installed['type']) return;
  for (const key of ['items', 'additionalProperties']) keepProperties(schema[key], installed[key]);
  const [own, kept] = [schema['properties'], installed['properties']];
  if (!isRecord(kept) || schema['additionalProperties']) return;
  schema['properties'] = { ...kept, ...(own as object | undefined) };
  for (const name of Object.keys(kept)) keepProperties(at(own, name), kept[name]);
}

function upgraded(installed: CustomResourceDefinition, wanted: CustomResourceDefinition): CustomResourceDefinition {
  const crd = thaw(wanted);
  for (const { name, schema } of crd.spec.versions) {
    const before = installed.spec.versions.find((version) => version.name === name);
    keepProperties(schema?.openAPIV3Schema, before?.schema?.openAPIV3Schema);
  }
  crd.metadata.resourceVersion = installed.metadata.resourceVersion;
  return crd;
}

function assertNoVersionLost(installed: CustomResourceDefinition, { metadata, spec }: CustomResourceDefinition): void {
  const lost = installed.status?.storedVersions?.find((stored) => !spec.versions.some(({ name }) => name === stored));
  if (lost === undefined) return;
  throw new KeelsonError(
    `Objects of ${metadata.name} may be stored as ${lost}, which this program lacks. Install one that has ${lost}.`,
  );
}

async function installCrd(program: string, wanted: CustomResourceDefinition, context: InstallContext): Promise<void> {
  const { name } = wanted.metadata;
  const client = context.cluster.client(CustomResourceDefinition);
  const applied = await retryOnConflict(async () => {
    let installed = await client.get({ name });
    if (!installed) return await client.apply(wanted);
    if (!isInstalledBy(program, installed)) return undefined;
    assertNoVersionLost(installed, wanted);
    if (installed.spec.conversion?.webhook && !wanted.spec.conversion) {
      // The program writes part of a conversion webhook, so an apply alone would not remove it.
      const { resourceVersion } = installed.metadata;
      installed = await client.patch({ name }, { metadata: { resourceVersion }, spec: { conversion: null } });
    }
    return await client.apply(upgraded(installed, wanted), { force: true });
  });
  if (!applied) return context.log.warn('Left a CustomResourceDefinition that another project installed', { name });
  const { group, names, versions } = applied.spec;
  for (const { name: version } of versions.filter(({ served }) => served))
    await whenServed({ group, version, apiVersion: `${group}/${version}`, ...names }, context);
  context.log.info('Installed a CustomResourceDefinition', { name });
}

/** What `--crds-only` does. It changes no CRD of another project, and takes no field out of a schema. */
export async function installCrds(
  app: Program,
  names: readonly string[],
  options: StartOptions,
  log: Logger,
): Promise<void> {
  const known = crdsOf(outlineFor(app, options)) as CustomResourceDefinition[];
  const crds = names.map((name) => {
    const crd = known.find(({ metadata }) => metadata.name === name);
    if (crd) return crd;
    const has = known.map(({ metadata }) => metadata.name).join(', ') || 'none';
    throw new KeelsonError(`${app.name} has no CRD ${name}. It has: ${has}.`);
  });
  const { kubeconfig, context } = options;
  const transport = connect({ kubeconfig, context, userAgent: app.name });
  const cluster = new Cluster({ transport, fieldManager: FIELD_MANAGER });
  const { signal } = new AbortController();
  try {
    await Promise.all(crds.map((crd) => installCrd(app.name, crd, { cluster, log, signal })));
  } finally {
    await cluster.close();
  }
}
