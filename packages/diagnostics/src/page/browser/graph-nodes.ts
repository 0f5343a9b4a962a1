import type { Dependency, Explanation } from '../../explain/model.js';
import { asksForNoObject } from '../../explain/wording.js';
import { count, labelOf, nameOf } from './format.js';
import { keyHref, objectHref } from './route.js';

const UNFOLDED = 6;

export interface GraphNode {
  readonly id: string;
  /** `missing`: a name that nothing answers. `note`: not an object. `fold`: shows or hides the rest. */
  readonly type: 'object' | 'missing' | 'note' | 'fold';
  readonly caption: string;
  readonly name: string;
  /** Why it is `missing`. */
  readonly tag?: string | undefined;
  readonly href?: string;
  /** How many objects it stands for. */
  readonly weight: number;
}

function nodesOf({ kind, query, objects, total, repeated = 0 }: Dependency): GraphNode[] {
  const id = `${kind} ${query}`;
  if (asksForNoObject(query)) return [{ id, type: 'note', caption: kind, name: query, weight: 0 }];
  const nodes = objects.map((object): GraphNode => {
    const [href, name] = [objectHref(object), nameOf(object)];
    const tag = object.missing ? 'Missing' : object.unselected && 'Not watched';
    const caption = query === name ? kind : `${kind} · ${query}`;
    return { id: href, href, type: tag ? 'missing' : 'object', tag, caption, name, weight: 1 };
  });
  const weight = total - repeated - objects.length;
  if (weight === 0 && total > 0) return nodes;
  const name = weight > 0 ? `${count(weight)} more` : 'Nothing matches';
  return [...nodes, { id, type: 'note', caption: `${kind} · ${query}`, name, weight }];
}

/** Missing objects come first, so that folding does not hide them. */
export function dependencyNodes({ dependencies }: Pick<Explanation, 'dependencies'>): GraphNode[] {
  return dependencies.flatMap(nodesOf).toSorted((a, b) => Number(b.type === 'missing') - Number(a.type === 'missing'));
}

export function dependantNodes(explanation: Pick<Explanation, 'dependants' | 'dependantsTotal'>): GraphNode[] {
  const nodes = explanation.dependants.map((dependant): GraphNode => {
    const { controller, key, object } = dependant;
    const { kind, name } = labelOf(dependant);
    const caption = object && controller !== kind.toLowerCase() ? `${kind} · ${controller}` : kind;
    return { id: `${controller} ${key}`, type: 'object', caption, name, href: keyHref(dependant), weight: 1 };
  });
  const weight = explanation.dependantsTotal - nodes.length;
  if (weight <= 0) return nodes;
  return [...nodes, { id: 'rest', type: 'note', caption: 'Not listed', name: `${count(weight)} more`, weight }];
}

export function fold(nodes: readonly GraphNode[], open: boolean): readonly GraphNode[] {
  if (nodes.length <= UNFOLDED) return nodes;
  const toggle = { id: 'fold', type: 'fold', weight: 0 } as const;
  if (open) return [...nodes, { ...toggle, caption: 'Fold', name: 'Show fewer' }];
  const hidden = nodes.slice(UNFOLDED - 1).reduce((sum, { weight }) => sum + weight, 0);
  return [
    ...nodes.slice(0, UNFOLDED - 1),
    { ...toggle, caption: 'Unfold', name: hidden > 0 ? `${count(hidden)} more` : 'More' },
  ];
}

/** Adds a note for the nodes that another replica would show. */
export function withUnknown(nodes: readonly GraphNode[], text: string | undefined): readonly GraphNode[] {
  const caption = nodes.length > 0 ? 'Any others' : '';
  return text ? [...nodes, { id: 'unknown', type: 'note', caption, name: text, weight: 0 }] : nodes;
}
