import { parseSync, Visitor, type Expression } from 'oxc-parser';

export interface Specifier {
  readonly text: string;
  /** Where it is in the source, without its quotes. */
  readonly start: number;
  readonly end: number;
}

/** Every module that a file names, in source order: imports, re-exports, `import()` and types alike. */
export function specifiersOf(path: string, source: string): Specifier[] {
  const { program, errors } = parseSync(path, source);
  if (errors[0]) throw new Error(`Cannot parse ${path}: ${errors[0].message}`);
  const found: Specifier[] = [];
  const note = ({ source: node }: { source: Expression | null }): void => {
    if (node?.type !== 'Literal' || typeof node.value !== 'string') return;
    found.push({ text: node.value, start: node.start + 1, end: node.end - 1 });
  };
  new Visitor({
    ImportDeclaration: note,
    ExportAllDeclaration: note,
    ExportNamedDeclaration: note,
    ImportExpression: note,
    TSImportType: note,
  }).visit(program);
  return found;
}

export function rewriteSpecifiers(path: string, source: string, rewrite: (specifier: string) => string): string {
  return specifiersOf(path, source).reduceRight(
    (result, { text, start, end }) => result.slice(0, start) + rewrite(text) + result.slice(end),
    source,
  );
}

/** Splits `@keelson/kube/kinds` into the package's folder, `kube`, and its key in `exports`, `./kinds`. */
export function parseOwnSpecifier(specifier: string): { name: string; subpath: string } | undefined {
  const [, name, rest = ''] = /^@keelson\/([^/]+)(.*)$/.exec(specifier) ?? [];
  return name === undefined ? undefined : { name, subpath: `.${rest}` };
}
