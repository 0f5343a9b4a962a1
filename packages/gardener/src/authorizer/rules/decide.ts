import type { ResourceGraph } from '../graph/garden-graph.js';
import { GARDEN_NAMESPACE, seedOfUser, SEEDS_GROUP } from '../graph/names.js';
import { formatVertex, type Vertex } from '../graph/vertex.js';
import { RULES, type Rule } from './table.js';

type Attribute = 'verb' | 'group' | 'resource' | 'subresource' | 'namespace' | 'name';

/** What is used of a SubjectAccessReview's spec. */
export interface Review {
  readonly user?: string | undefined;
  readonly groups?: readonly string[] | undefined;
  readonly resourceAttributes?: { readonly [K in Attribute]?: string | undefined } | undefined;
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

type Graph = Pick<ResourceGraph, 'synced' | 'reaches'>;

const BY_RESOURCE: ReadonlyMap<string, Rule> = new Map(RULES.map((rule) => [rule.resource, rule]));

const noOpinion = (reason: string): Decision => ({ allowed: false, reason });
const listOf = (words: readonly string[] = []): string => [...new Set(words)].join(', ') || 'none';

function isRelated(object: Vertex, seed: string, graph: Graph): boolean {
  if (object.type !== 'Seed') return graph.reaches(object, seed);
  // Neither Seed need exist yet. Gardener takes ManagedSeeds from one namespace only.
  const { name } = object;
  return name === seed || graph.reaches({ type: 'ManagedSeed', namespace: GARDEN_NAMESPACE, name }, seed);
}

/** Says whether a gardenlet may make a request. It never denies. */
export function decide({ user, groups, resourceAttributes }: Review, graph: Graph, options: DecideOptions): Decision {
  const seed = groups?.includes(SEEDS_GROUP) ? seedOfUser(user) : undefined;
  const { verb = '', group = '', resource = '', subresource, namespace = '', name = '' } = resourceAttributes ?? {};
  const rule = BY_RESOURCE.get(resource);
  if (!seed || !rule?.groups.includes(group)) return { allowed: false };
  if (!graph.synced) return noOpinion('The seed authorizer has no current view of the garden. Try again.');
  if (subresource && !rule.subresources?.includes(subresource)) {
    return noOpinion(`Gardenlets may use these subresources of ${resource}: ${listOf(rule.subresources)}.`);
  }
  if (rule.always?.includes(verb)) return { allowed: true };

  // The API server gives a Namespace's name as its namespace too.
  const object = rule.type && { type: rule.type, namespace: rule.type === 'Namespace' ? '' : namespace, name };
  const related = (vertex: Vertex): boolean => isRelated(vertex, seed, graph);
  if (object && rule.exceptions?.some((one) => one.verbs.includes(verb) && one.covers(object, seed, related))) {
    return { allowed: true };
  }

  const checked = object && rule.related?.includes(verb);
  if (checked && name) {
    if (related(object)) return { allowed: true };
    return noOpinion(`Seed "${seed}" has no relationship to ${formatVertex(object)}.`);
  }
  if (rule.restricted?.includes(verb)) {
    if (options.seedRestrictionDeployed) return { allowed: true };
    return noOpinion(
      `Gardenlets may ${verb} ${resource} only beside Gardener's SeedRestriction webhook. ` +
        'Deploy it, and start the seed authorizer with --seed-restriction-deployed.',
    );
  }
  if (checked) return noOpinion(`Gardenlets may ${verb} ${resource} only by name.`);
  const verbs = [rule.always, options.seedRestrictionDeployed ? rule.restricted : [], rule.related];
  return noOpinion(`Gardenlets may use these verbs on ${resource}: ${listOf(verbs.flatMap((some) => some ?? []))}.`);
}
