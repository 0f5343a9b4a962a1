import { join } from 'node:path';
import { BindingError } from './error.js';
import { BindingFiles, namesIn, type ClientOptions } from './files.js';

/** One directory that a ServiceBinding has mounted. */
export interface Service {
  readonly name: string;
  readonly type: string;
  readonly provider: string | undefined;
  readonly files: BindingFiles;
}

/** A service must equal each field that is given. */
export type ServiceFilter = { readonly [Field in 'name' | 'type' | 'provider']?: string };

/** The services that are bound to this container, by name. As the specification asks, one without a type is none. */
export async function services(filter: ServiceFilter = {}, options: ClientOptions = {}): Promise<Service[]> {
  const { root = '', env = process.env } = options;
  const variable = env['SERVICE_BINDING_ROOT'];
  if (!variable) return [];
  const directory = join(root, variable);
  const found = ((await namesIn(directory)) ?? []).map(async (name): Promise<Service[]> => {
    const files = new BindingFiles(join(directory, name), 'ServiceBinding');
    const [type, provider] = await Promise.all([files.find('type'), files.find('provider')]);
    return type ? [{ name, type, provider, files }] : [];
  });
  return (await Promise.all(found)).flat().filter((each) => fits(each, filter));
}

function fits(candidate: Service, filter: ServiceFilter): boolean {
  return (['name', 'type', 'provider'] as const).every(
    (field) => filter[field] === undefined || filter[field] === candidate[field],
  );
}

/** The one service that fits. */
export async function service(filter: ServiceFilter, options: ClientOptions = {}): Promise<Service> {
  const all = await services({}, options);
  const [first, ...others] = all.filter((each) => fits(each, filter));
  if (first && others.length === 0) return first;
  const wanted = JSON.stringify(filter);
  const list = (some: Service[]): string => some.map(({ name, type }) => `${name} (${type})`).join(', ');
  if (first) throw new BindingError('Invalid', `${list([first, ...others])} all fit ${wanted}. Ask for one by name.`);
  const present = (options.env ?? process.env)['SERVICE_BINDING_ROOT']
    ? `this container has ${list(all) || 'none'}`
    : 'SERVICE_BINDING_ROOT is not set';
  throw new BindingError(
    'NotBound',
    `No service fits ${wanted}: ${present}. Create a ServiceBinding that chooses this workload, and check that it is Ready.`,
  );
}
