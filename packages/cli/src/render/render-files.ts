import { renderBindings } from '@keelson/bindings/render';
import type { ManifestFile } from '@keelson/manifest';

/**
 * Applies the bindings in some files to the workloads in them, and returns the new text of each file. Throws one error
 * that lists every problem.
 */
export function renderFiles(
  files: readonly ManifestFile[],
  options: Parameters<typeof renderBindings>[1],
): { texts: Map<ManifestFile, string>; warnings: string[] } {
  const manifests = files.flatMap((file) => file.manifests);
  const { changed, findings } = renderBindings(manifests, options);
  const texts = new Map<ManifestFile, string>();
  for (const file of files) {
    const { text, uneditable } = file.edit(changed);
    const message = 'Its YAML cannot be edited in place. Write it without tags, explicit keys and merges.';
    for (const manifest of uneditable) findings.refuse(manifest, { path: '', message });
    texts.set(file, text);
  }
  findings.throwIfRefused();
  return { texts, warnings: findings.warnings };
}
