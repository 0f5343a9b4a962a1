import { KeelsonError } from '@keelson/kube';

interface Identity {
  readonly namespace?: string | undefined;
  readonly name: string;
  readonly uid?: string | undefined;
}

const FIELDS = new Map<string, keyof Identity>([
  ['.Namespace', 'namespace'],
  ['.Name', 'name'],
  ['.UID', 'uid'],
]);

const HINT = 'Use only text, {{ .Namespace }}, {{ .Name }} and {{ .UID }}.';

function syntaxOf(action: string): string {
  if (action === '') return 'an empty action';
  if (action.startsWith('/*')) return 'a comment';
  const word = /^[a-zA-Z]\w*/.exec(action)?.[0];
  if (word && /^(if|else|end|range|with|define|template|block)$/.test(word)) return `the action "${word}"`;
  if (action.includes('|')) return 'a pipeline';
  if (word) return `the function "${word}"`;
  if (action.startsWith('$')) return 'a variable';
  return /^\.[\w.]*$/.test(action) ? `the field ${action}` : 'an expression';
}

/** Renders the part of Go's templates that names need. Any other syntax is refused, whatever the object. */
export function renderTemplate(template: string, metadata: Identity): string {
  const trimmed = template.replaceAll(/\s*\{\{-\s/g, '{{').replaceAll(/\s-\}\}\s*/g, '}}');
  return trimmed.replaceAll(/\{\{(.*?)(\}\}|$)/gs, (_whole, inside: string, close: string) => {
    if (!close) throw new KeelsonError(`The template "${template}" has a {{ that is never closed. ${HINT}`);
    const action = inside.trim();
    const field = FIELDS.get(action);
    if (field) return metadata[field] ?? '';
    throw new KeelsonError(`The template "${template}" has ${syntaxOf(action)}, which is not supported. ${HINT}`);
  });
}
