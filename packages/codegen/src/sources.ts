import { KeelsonError, readManifests } from '@keelson/kube';
import type { CrdSource } from './field.js';

/** The CRDs among the objects in files, folders and standard input. */
export async function crdsInFiles(
  paths: readonly string[],
  stdin?: AsyncIterable<Uint8Array | string>,
): Promise<CrdSource[]> {
  if (paths.length === 0) return [];
  const manifests = await readManifests(paths, { stdin });
  const crds = manifests.filter(({ object }) => object.kind === 'CustomResourceDefinition');
  if (crds.length === 0) {
    const kinds = [...new Set(manifests.map(({ object }) => object.kind))].join(', ');
    const where = paths.map((path) => (path === '-' ? 'standard input' : path)).join(', ');
    throw new KeelsonError(
      `Found no CustomResourceDefinition in ${where}${kinds && ` (only ${kinds})`}. Pass the file that defines your kind.`,
    );
  }
  return crds.map((crd) => ({ object: crd.object, locate: (path) => `${crd.file}:${crd.lineOf(path)}` }));
}
