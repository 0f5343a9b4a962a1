import { isRecord } from '@keelson/kube';

// Text from a CRD enters generated code only through the functions of this file.

/** Characters that end a line, or that make code look other than it is. */
const invisible = /[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029\uFEFF]/gu;

const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

export function quote(text: string): string {
  return `'${text.replace(/['\\]/g, '\\$&').replaceAll('\n', '\\n').replace(invisible, escaped)}'`;
}

export function propertyName(name: string): string {
  return /^[A-Za-z_$][\w$]*$/.test(name) ? name : quote(name);
}

/** An expression whose value equals a JSON value. Short ones take one line. */
export function literal(value: unknown, indent = ''): string {
  if (typeof value === 'string') return quote(value);
  if (!Array.isArray(value) && !isRecord(value)) return JSON.stringify(value);
  const inner = `${indent}  `;
  // Written in any other way, `__proto__` sets the prototype and the field is lost.
  const key = (name: string): string => (name === '__proto__' ? `['__proto__']` : propertyName(name));
  const parts = Array.isArray(value)
    ? value.map((item) => literal(item, inner))
    : Object.entries(value).flatMap(([name, item]) =>
        item === undefined ? [] : `${key(name)}: ${literal(item, inner)}`,
      );
  const [open, close, pad] = Array.isArray(value) ? ['[', ']', ''] : ['{', '}', parts.length > 0 ? ' ' : ''];
  const line = parts.join(', ');
  if (line.length <= 80 && !line.includes('\n')) return open + pad + line + pad + close;
  return `${open}\n${parts.map((part) => `${inner}${part},\n`).join('')}${indent}${close}`;
}

/** The lines of a doc comment. Text can neither end it nor add a tag, such as `@internal`, that tools act on. */
export function docComment(
  text: string | undefined,
  tags: Readonly<Record<string, string | undefined>> = {},
): string[] {
  const inert = (raw: string): string => raw.replace(/(?<!\w)@/g, '\\@').replaceAll('*/', '*\\/');
  const lines = [
    inert(text?.trim() ?? ''),
    ...Object.entries(tags).map(([tag, value]) => (value === undefined ? '' : `@${tag} ${inert(value)}`)),
  ]
    .filter(Boolean)
    .flatMap((part) => part.split(/\r\n?|[\n\u2028\u2029]/))
    .map((line) => line.replaceAll('\t', '  ').replace(invisible, escaped).trimEnd());
  if (lines.length <= 1) return lines.map((line) => `/** ${line} */`);
  return ['/**', ...lines.map((line) => ` * ${line}`.trimEnd()), ' */'];
}

/** `tls-config` gives `TlsConfig`. Whatever cannot be in an identifier is dropped. */
export function pascalCase(text: string): string {
  return text
    .split(/[^A-Za-z\d]+/)
    .map((word) => word.charAt(0).toUpperCase() + word.slice(1))
    .join('');
}

/** `HTTPRoute` gives `httpRoute`. */
export function camelCase(name: string): string {
  return name.replace(/^[A-Z]+?(?=[A-Z][a-z]{2}|[^A-Z]|$)/, (word) => word.toLowerCase());
}

/** `GoogleCloudSQLBinding` gives `google-cloud-sql-binding`. */
export function kebabCase(name: string): string {
  return name.replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})/g, '-').toLowerCase();
}
