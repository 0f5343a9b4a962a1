// Finds every declaration that a user's program can reach from some exports.
import type { Node } from 'oxc-parser';
import { fileOf, isInternal, type Module, type Modules, type Place } from './modules.js';

export interface Declaration extends Place {
  /** Without comments, and without members that are private or `@internal`. */
  readonly text: string;
}

export const idOf = ({ file, name }: Place): string => `${file} ${name}`;

const isNode = (value: unknown): value is Node => typeof value === 'object' && value !== null && 'type' in value;
const childrenOf = (node: Node): Node[] => Object.values(node).flat().filter(isNode);

/** The name in `A`, or the first in `A.B`. */
function head(node: Node | null): string[] {
  if (node?.type === 'TSQualifiedName') return head(node.left);
  return node?.type === 'Identifier' ? [node.name] : [];
}

function namesIn(node: Node): string[] {
  if (node.type === 'TSTypeReference') return head(node.typeName);
  if (node.type === 'TSTypeQuery') return head(node.exprName);
  if (node.type === 'TSInterfaceHeritage' || node.type === 'TSClassImplements') return head(node.expression);
  return node.type === 'ClassDeclaration' ? head(node.superClass) : [];
}

function isHidden(module: Module, node: Node): boolean {
  if (!('key' in node)) return false;
  const isPrivate =
    node.key.type === 'PrivateIdentifier' || ('accessibility' in node && node.accessibility === 'private');
  return isPrivate || isInternal(module, node);
}

function describe(modules: Modules, file: string, root: Node, reach: (place: Place | undefined) => void): string {
  const module = modules.get(file);
  const cuts: { start: number; end: number }[] = [...module.comments];
  const visit = (node: Node): void => {
    if (isHidden(module, node)) return void cuts.push(node);
    for (const name of namesIn(node)) reach(modules.local({ file, name }));
    const from = node.type === 'TSImportType' ? fileOf(file, node.source.value) : undefined;
    if (from && node.type === 'TSImportType' && node.qualifier) {
      for (const name of head(node.qualifier)) reach(modules.exported({ file: from, name }));
      // Where a type is kept is no part of the API.
      cuts.push({ start: node.start, end: node.qualifier.start });
    }
    for (const child of childrenOf(node)) visit(child);
  };
  visit(root);

  let [text, at] = ['', root.start];
  for (const { start, end } of cuts.toSorted((a, b) => a.start - b.start)) {
    if (start < at || end > root.end) continue;
    text += module.text.slice(at, start);
    at = end;
  }
  return (text + module.text.slice(at, root.end)).replace(/^declare /, '').replaceAll(/\s*\n/g, '\n');
}

export function surfaceOf(modules: Modules, roots: readonly (Place | undefined)[]): Declaration[] {
  const places = new Map<string, Place>();
  const reach = (place: Place | undefined): void => void (place && places.set(idOf(place), place));
  for (const root of roots) reach(root);
  const found: Declaration[] = [];
  // The map grows while it is read.
  for (const { file, name } of places.values()) {
    const nodes = modules.get(file).declarations.get(name) ?? [];
    found.push({ file, name, text: nodes.map((node) => describe(modules, file, node, reach)).join('\n') });
  }
  return found;
}
