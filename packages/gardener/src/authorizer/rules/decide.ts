import type { ResourceAttributes } from '@keelson/webhook';
import type { ResourceGraph } from '../graph/garden-graph.js';
import { cleanupOf } from '../graph/names.js';
import { formatVertex, type Vertex } from '../graph/vertex.js';
import { callerOf } from './caller.js';
import { RULES, type Access, type Rule } from './table.js';

/** What is used of a SubjectAccessReview's spec. */
export interface Review {
  readonly user?: string | undefined;
  readonly groups?: readonly string[] | undefined;
  readonly resourceAttributes?: Partial<ResourceAttributes> | undefined;
}

/** A SubjectAccessReview's status. Not allowed means no opinion: another authorizer may still allow the request. */
export interface Decision {
  readonly allowed: boolean;
  readonly reason?: string;
}

export interface DecideOptions {
  /** Whether Gardener's SeedRestriction webhook checks what gardenlets create. */
  readonly seedRestrictionDeployed: boolean;
}

type Graph = Pick<ResourceGraph, 'synced' | 'reaches' | 'has'>;

const BY_RESOURCE: ReadonlyMap<string, Rule> = new Map(RULES.map((rule) => [rule.resource, rule]));
const ALLOWED: Decision = { allowed: true };

const noOpinion = (reason: string): Decision => ({ allowed: false, reason });
const listOf = (words: readonly string[] = []): string => [...new Set(words)].join(', ') || 'none';

/** Gardener also takes a requirement that the Seed's label merely fits, such as `other!=x`, which selects every object. */
function bySelector(
  selector: NonNullable<Access['selector']>,
  attributes: Partial<ResourceAttributes>,
  seed: string,
): Decision {
  const [key, value] = selector === 'label' ? [`name.seed.gardener.cloud/${seed}`, 'true'] : [selector.field, seed];
  const { requirements = [] } = attributes[selector === 'label' ? 'labelSelector' : 'fieldSelector'] ?? {};
  const limits = ({ operator, values }: (typeof requirements)[number]): boolean =>
    operator === 'In' ? values.length === 1 && values[0] === value : operator === 'Exists' && selector === 'label';
  if (requirements.some((one) => one.key === key && limits(one))) return ALLOWED;
  return noOpinion(
    `A list or watch of ${attributes.resource} needs the selector ${key}=${value}, and Kubernetes 1.32 or later.`,
  );
}

function byRelation(object: Vertex, verb: string, seed: string, graph: Graph): Decision {
  // A gardenlet repeats some deletes until it is told that the object is not found.
  const vertex = verb === 'delete' && !graph.has(object) ? cleanupOf(object) : object;
  return graph.reaches(vertex, seed)
    ? ALLOWED
    : noOpinion(`Seed "${seed}" has no relationship to ${formatVertex(object)}.`);
}

/** Says whether a gardenlet or an extension may make a request. It never denies. */
export function decide(
  { user, groups, resourceAttributes = {} }: Review,
  graph: Graph,
  options: DecideOptions,
): Decision {
  const caller = callerOf(user, groups);
  const { verb = '', group = '', resource = '', subresource, namespace = '', name = '' } = resourceAttributes;
  const rule = BY_RESOURCE.get(resource);
  if (!caller || !rule?.groups.includes(group)) return { allowed: false };
  if (!graph.synced) return noOpinion('The seed authorizer has no current view of the garden. Try again.');
  const { seed, role } = caller;
  const access: Access = (role === 'extension' && rule.extension) || rule;
  const who = role === 'extension' ? 'Extensions' : 'Gardenlets';

  const exceptions = access.exceptions?.filter(({ verbs }) => verbs === 'all' || verbs.includes(verb));
  if (exceptions?.some((one) => one.covers({ namespace, name }, seed))) return ALLOWED;
  if (access.namespace && access.namespace !== namespace)
    return noOpinion(`${who} may use ${resource} only in ${access.namespace}.`);
  if (subresource && !access.subresources?.includes(subresource))
    return noOpinion(`${who} may use these subresources of ${resource}: ${listOf(access.subresources)}.`);
  if (access.always?.includes(verb)) return ALLOWED;
  if (access.restricted?.includes(verb)) {
    if (options.seedRestrictionDeployed) return ALLOWED;
    return noOpinion(
      `${who} may ${verb} ${resource} only beside Gardener's SeedRestriction webhook. ` +
        'Deploy it, and start the seed authorizer with --seed-restriction-deployed.',
    );
  }
  if (!rule.type || !access.related?.includes(verb)) {
    const verbs = [access.always, options.seedRestrictionDeployed ? access.restricted : [], access.related];
    return noOpinion(`${who} may use these verbs on ${resource}: ${listOf(verbs.flatMap((some) => some ?? []))}.`);
  }

  const { selector } = access;
  // The API server takes the name of a list or watch from its field selector.
  const selects = selector && (!name || (selector !== 'label' && selector.field === 'metadata.name'));
  if (selects && (verb === 'list' || verb === 'watch')) return bySelector(selector, resourceAttributes, seed);
  if (!name) return noOpinion(`${who} may ${verb} ${resource} only by name.`);
  // The API server gives a Namespace's name as its namespace too.
  return byRelation(
    { type: rule.type, namespace: rule.type === 'Namespace' ? '' : namespace, name },
    verb,
    seed,
    graph,
  );
}
