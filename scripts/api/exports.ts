// The report of what each package gives to users, made from the declarations that `keelson` ships.
import { join, relative } from 'node:path';
import { isInternal, Modules } from './modules.js';
import { idOf, surfaceOf, type Declaration } from './surface.js';

export interface Shipped {
  /** Has `packages/NAME/` for each package. */
  readonly dist: string;
  /** The declaration file of `keelson` and of each of its subpaths, by what a user imports. */
  readonly entries: ReadonlyMap<string, string>;
  readonly packages: readonly string[];
}

const inOrder = (a: Declaration, b: Declaration): number => (`${a.name} ${a.text}` < `${b.name} ${b.text}` ? -1 : 1);

function section(title: string, declarations: readonly Declaration[]): string[] {
  if (declarations.length === 0) return [];
  const code = declarations.toSorted(inOrder).map(({ text }) => text);
  return [`## ${title}`, `\`\`\`ts\n${code.join('\n\n')}\n\`\`\``];
}

/** The reports by file name, and each export of a package's index that is not plainly either public or internal. */
export function reportExports({ dist, entries, packages }: Shipped): {
  reports: Map<string, string>;
  problems: string[];
} {
  const modules = new Modules();
  const exported = [...entries].flatMap(([entry, file]) =>
    modules.exportsOf(file).map((name) => ({ entry, name, place: modules.exported({ file, name }) })),
  );
  const entryOf = new Map(exported.flatMap(({ entry, place }) => (place ? [[idOf(place), entry]] : [])));
  const surface = surfaceOf(
    modules,
    exported.map(({ place }) => place),
  );

  const lists = [...entries.keys()].flatMap((title) => [
    `## \`${title}\``,
    exported.flatMap(({ entry, name }) => (entry === title ? [`- ${name}`] : [])).join('\n'),
  ]);
  const reports = new Map([['keelson.md', ['# keelson', ...lists].join('\n\n')]]);
  const problems: string[] = [];
  for (const name of packages) {
    const own = surface.filter(({ file }) => relative(dist, file).startsWith(`packages/${name}/`));
    const from = (entry: string | undefined): Declaration[] => own.filter((one) => entryOf.get(idOf(one)) === entry);
    const sections = [
      ...[...entries.keys()].flatMap((entry) => section(`From \`${entry}\``, from(entry))),
      ...section('Reached through those, but not exported by name', from(undefined)),
    ];
    const body = sections.length > 0 ? sections : ['It exports nothing for users.'];
    reports.set(`${name}.md`, [`# @keelson/${name}`, ...body].join('\n\n'));

    const file = join(dist, 'packages', name, 'index.d.ts');
    const index = modules.get(file);
    if (index.stars.length > 0) problems.push(`packages/${name}/src/index.ts: name each export, in place of *.`);
    for (const [one, { statement }] of index.exports) {
      const isPublic = exported.some(
        (each) => each.name === one && each.place?.file === modules.exported({ file, name: one })?.file,
      );
      if (isPublic !== isInternal(index, statement)) continue;
      const fault = isPublic
        ? 'is @internal, but `keelson` exports it'
        : 'is neither exported by `keelson` nor @internal';
      problems.push(`packages/${name}/src/index.ts: ${one} ${fault}.`);
    }
  }
  return { reports, problems };
}
