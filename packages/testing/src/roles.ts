import { formatKey, resourceName, type ApiResponse } from '@keelson/kube';
import { outlineFor, type OutlinedRule, type Program, type StartOptions } from '@keelson/runtime';
import { FILES } from './admission/webhooks.js';
import { isBuiltinGroup } from './memory/catalog.js';
import { failure, replyOf } from './memory/failures.js';
import { encodeReply, parseRequest, type MemoryRequest, type Route } from './memory/index.js';

export interface Refusal {
  readonly reply: ApiResponse<Buffer>;
  /** What the test fails with. */
  readonly problem: string;
}

function allows({ group, resource, verbs, namespace, names }: OutlinedRule, route: Route): boolean {
  const name = route.name ?? /(?:^|,)metadata\.name==?([^,]+)/.exec(route.query.get('fieldSelector') ?? '')?.[1];
  return (
    verbs.includes(route.verb) &&
    group === route.group &&
    resource === (route.subresource ? `${route.plural}/${route.subresource}` : route.plural) &&
    (!namespace || namespace === (route.plural === 'namespaces' ? route.name : route.namespace)) &&
    (!names || (name !== undefined && names.includes(name)))
  );
}

/** RBAC for a server in memory: the program may do what the roles of its manifests allow, the optional ones included. */
export class Roles {
  readonly #rules: readonly OutlinedRule[];
  readonly #aggregates: boolean;

  constructor(app: Program, options: StartOptions) {
    const outline = outlineFor(app, { ...options, webhookCertDir: FILES.certDir, webhookClientCa: FILES.clientCa });
    this.#rules = [...outline.rules, ...outline.grants.flatMap(({ rules }) => rules)];
    this.#aggregates = outline.aggregates.length > 0;
  }

  /** An aggregated role is taken to hold the custom kinds, since it exists for their owners to add them. */
  refusalOf(request: MemoryRequest): Refusal | undefined {
    const route = parseRequest(request);
    if (!route || this.#rules.some((rule) => allows(rule, route))) return undefined;
    if (this.#aggregates && !isBuiltinGroup(route.group)) return undefined;
    const { verb, group, plural, subresource, namespace, name } = route;
    const resource = subresource ? `${plural}/${subresource}` : plural;
    const message = `${resourceName(route)} is forbidden: User "program" cannot ${verb} resource "${resource}" in API group "${group}"`;
    const where = name ? ` for ${formatKey({ namespace, name })}` : namespace ? ` in ${namespace}` : '';
    const problem =
      `The program's roles do not let it ${verb} "${resource}" in API group "${group}"${where}. ` +
      `Inject a token with that verb, or declare a Permission.`;
    return {
      reply: encodeReply(replyOf(failure(403, 'Forbidden', message))),
      problem,
    };
  }
}
