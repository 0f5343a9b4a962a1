// Reads declaration files, and follows a name to where it is declared.
import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { parseSync, type Comment, type ModuleExportName, type Node, type Statement } from 'oxc-parser';

/** A name in a file. */
export interface Place {
  readonly file: string;
  readonly name: string;
}

export interface Module {
  readonly text: string;
  readonly comments: readonly Comment[];
  /** Overloads, or a type and a value, share a name. */
  readonly declarations: Map<string, Node[]>;
  /** Without what comes from other people's packages. */
  readonly imports: Map<string, Place>;
  /** `from` is absent for a name of the module itself, or of other people's packages. */
  readonly exports: Map<
    string,
    { readonly local: string; readonly from: string | undefined; readonly statement: Node }
  >;
  readonly stars: string[];
}

const nameOf = (node: ModuleExportName): string => (node.type === 'Literal' ? node.value : node.name);

export function fileOf(importer: string, specifier: string | undefined): string | undefined {
  return specifier?.startsWith('.') ? resolve(dirname(importer), specifier.replace(/\.js$/, '.d.ts')) : undefined;
}

function declaredBy(node: Node): string[] {
  const ids = node.type === 'VariableDeclaration' ? node.declarations.map(({ id }) => id) : ['id' in node && node.id];
  return ids.flatMap((id) => (id && id.type === 'Identifier' ? [id.name] : []));
}

function read(module: Module, file: string, statement: Statement): void {
  const from = fileOf(file, 'source' in statement ? statement.source?.value : undefined);
  const exported = statement.type === 'ExportNamedDeclaration';
  if (statement.type === 'ExportAllDeclaration' && from) module.stars.push(from);
  for (const one of statement.type === 'ImportDeclaration' ? statement.specifiers : []) {
    if (!from || one.type !== 'ImportSpecifier') continue;
    module.imports.set(one.local.name, { file: from, name: nameOf(one.imported) });
  }
  for (const one of exported ? statement.specifiers : []) {
    module.exports.set(nameOf(one.exported), { local: nameOf(one.local), from, statement });
  }
  const node = (exported && statement.declaration) || statement;
  for (const name of declaredBy(node)) {
    module.declarations.set(name, [...(module.declarations.get(name) ?? []), node]);
    if (exported) module.exports.set(name, { local: name, from: undefined, statement });
  }
}

/** Whether the comment just before a node says `@internal`. */
export function isInternal({ text, comments }: Module, { start }: Node): boolean {
  const comment = comments.findLast(({ end }) => end <= start);
  return !!comment && comment.value.includes('@internal') && text.slice(comment.end, start).trim() === '';
}

export class Modules {
  readonly #read = new Map<string, Module>();

  get(file: string): Module {
    let module = this.#read.get(file);
    if (module) return module;
    const text = readFileSync(file, 'utf8');
    const { program, comments } = parseSync(file, text);
    module = { text, comments, declarations: new Map(), imports: new Map(), exports: new Map(), stars: [] };
    for (const statement of program.body) read(module, file, statement);
    this.#read.set(file, module);
    return module;
  }

  exportsOf(file: string): string[] {
    const { exports, stars } = this.get(file);
    return [...new Set([...exports.keys(), ...stars.flatMap((star) => this.exportsOf(star))])].toSorted();
  }

  /** Where an exported name is declared. Nothing if that is in other people's packages. */
  exported({ file, name }: Place): Place | undefined {
    const { exports, stars } = this.get(file);
    const found = exports.get(name);
    if (!found) return stars.map((star) => this.exported({ file: star, name })).find(Boolean);
    return found.from
      ? this.exported({ file: found.from, name: found.local })
      : this.local({ file, name: found.local });
  }

  /** Where a name that a file uses is declared. */
  local(place: Place): Place | undefined {
    const { declarations, imports } = this.get(place.file);
    const imported = imports.get(place.name);
    return declarations.has(place.name) ? place : imported && this.exported(imported);
  }
}
