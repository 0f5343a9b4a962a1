import { Environment } from '@marcbachmann/cel-js';

interface Variables {
  readonly request: object;
  readonly object: unknown;
  readonly oldObject: unknown;
}

/** CEL's `authorizer`. The in-memory server has no RBAC, so every user may do everything. */
class Authorizer {
  readonly allowed = true;
}

function makeEnvironment(): Environment {
  const made = new Environment().registerType('Authorizer', Authorizer).registerVariable('authorizer', 'Authorizer');
  for (const name of ['request', 'object', 'oldObject']) made.registerVariable(name, 'dyn');
  for (const step of ['group', 'resource', 'subresource', 'namespace', 'name', 'check']) {
    made.registerFunction(`Authorizer.${step}(string): Authorizer`, (authorizer: Authorizer) => authorizer);
  }
  return made.registerFunction('Authorizer.allowed(): bool', ({ allowed }: Authorizer) => allowed);
}

let environment: Environment | undefined;
const programs = new Map<string, (variables: object) => unknown>();

/** Evaluates one of a webhook's `matchConditions`. Throws if it cannot. */
export function holds(expression: string, variables: Variables): boolean {
  let program = programs.get(expression);
  if (!program) programs.set(expression, (program = (environment ??= makeEnvironment()).parse(expression)));
  return program({ ...variables, authorizer: new Authorizer() }) === true;
}
