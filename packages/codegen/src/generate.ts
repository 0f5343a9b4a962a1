import { jsonEqual, KeelsonError } from '@keelson/kube';
import { parseCrd, type Crd } from './crd.js';
import type { CrdSource } from './field.js';
import { crdModule, kindModule, type ModuleOptions, type ModuleText } from './modules.js';
import { statusSupport } from './status.js';
import { kebabCase, pascalCase } from './syntax.js';

export interface Generated {
  /** Text by file name. It depends on the CRDs alone: not on their order, nor on where they came from. */
  readonly files: ReadonlyMap<string, string>;
  readonly warnings: readonly string[];
}

export function generate(sources: readonly CrdSource[], options: ModuleOptions): Generated {
  const crds = distinct(sources.map(parseCrd));
  const stemOf = (crd: Crd): string => kebabCase(pascalCase(crd.kind));
  const stems = crds.map(stemOf);
  const files = new Map<string, string>();
  const owners = new Map<string, Crd>();
  const warnings: string[] = [];

  for (const crd of crds) {
    const add = (module: string, text: ModuleText): void => {
      for (const [extension, content] of Object.entries(text)) {
        const file = module + extension;
        const owner = owners.get(file);
        if (owner) {
          throw new KeelsonError(
            `${crd.source.locate([])}: ${crd.name} and ${owner.name} both need the file ${file}. ` +
              `Rename a kind or a version, or generate them into separate folders.`,
          );
        }
        owners.set(file, crd);
        files.set(file, content);
      }
    };
    const plain = stemOf(crd);
    const stem = stems.indexOf(plain) === stems.lastIndexOf(plain) ? plain : `${plain}.${crd.group}`;
    const crdFile = `${stem}.crd`;
    add(crdFile, crdModule(crd, options));
    for (const [index, version] of crd.versions.entries()) {
      const name = pascalCase(index === 0 ? crd.kind : `${crd.kind}-${version.name}`);
      // TypeScript takes `site.d.ts` for a declaration file.
      const suffix = version.name === 'd' ? '.version-d' : `.${version.name}`;
      add(index === 0 ? stem : stem + suffix, kindModule(crd, version, { name, crdFile }, options));
      const { warning } = statusSupport(version);
      if (warning) warnings.push(`${crd.name} ${version.name}: ${warning}`);
    }
  }
  return { files, warnings };
}

/** In name order. A CRD may come twice, as in a folder that holds both its file and a release bundle. */
function distinct(crds: readonly Crd[]): Crd[] {
  const byName = new Map<string, Crd>();
  for (const crd of crds) {
    const first = byName.get(crd.name);
    if (first && !jsonEqual(first.manifest, crd.manifest)) {
      throw new KeelsonError(
        `${crd.source.locate([])}: ${crd.name} is defined differently at ${first.source.locate([])}. Pass only one of them.`,
      );
    }
    byName.set(crd.name, first ?? crd);
  }
  return [...byName.values()].toSorted((a, b) => (a.name < b.name ? -1 : 1));
}
