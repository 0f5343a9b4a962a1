import { isDnsSubdomain, type Frozen } from '@keelson/kube';
import type { Problem } from '@keelson/webhook';
import type { ServiceBinding } from '../../generated/service-binding.js';
import { kindNameProblems } from '../../subject/subject.js';
import { mountRoot } from './project.js';

const DIRECTORY = /^(?!\.\.?$)[a-z\d.-]{1,253}$/;
const SECRET_KEY = /^(?!\.$|\.\.)[\w.-]{1,253}$/;
// Later API servers allow more, and earlier ones would refuse every workload that the binding chooses.
const VARIABLE = /^(?!\.$|\.\.)[A-Za-z_.-][\w.-]*$/;

/** Checks all but the reference to the workload, which every kind of binding has. */
export function validate({ spec }: Frozen<Pick<ServiceBinding, 'spec'>>): Problem[] {
  const { service, workload, name, env = [] } = spec;
  if (!service) return [{ path: 'spec.service', message: 'is required' }];
  const problems = kindNameProblems(service).map(({ path, message }) => ({ path: `spec.service.${path}`, message }));
  const check = (holds: boolean, path: string, message: string): void => {
    if (!holds) problems.push({ path: `spec.${path}`, message });
  };
  const matches = (pattern: RegExp, value: unknown): boolean => typeof value === 'string' && pattern.test(value);

  check(isDnsSubdomain(service.name ?? ''), 'service.name', 'must be the name of a service or a Secret');
  check(!name || matches(DIRECTORY, name), 'name', 'must name a directory with up to 253 of a-z, 0-9, "-" and "."');
  for (const key of ['type', 'provider'] as const)
    check(typeof (spec[key] ?? '') === 'string', key, 'must be a string');
  const containers: unknown = workload?.containers ?? [];
  const named = Array.isArray(containers) && containers.every((each) => typeof each === 'string');
  check(named, 'workload.containers', 'must be a list of names');

  for (const [index, { name: variable, key }] of env.entries()) {
    const at = `env[${index}]`;
    check(matches(VARIABLE, variable), `${at}.name`, 'must be the name of a variable, such as DB_HOST');
    check(variable !== mountRoot.variable, `${at}.name`, 'is reserved; set it in the workload to move the bindings');
    check(env.findIndex((other) => other.name === variable) === index, `${at}.name`, 'is in the list already');
    check(matches(SECRET_KEY, key), `${at}.key`, "must be the name of one of the Secret's entries, such as host");
  }
  return problems;
}
