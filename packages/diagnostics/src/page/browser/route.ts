// Views are in the fragment, so that every address is relative and works behind any forwarded port.
import type { ObjectRef } from '../../explain/model.js';

export interface ListRoute {
  readonly view: 'list';
  readonly search: string;
  readonly controller: string;
  readonly state: string;
  readonly page: number;
}

/** The query of an object's view is that of the `explain` route. */
export type Route = ListRoute | { readonly view: 'object'; readonly query: string };

export const WHOLE_LIST: ListRoute = { view: 'list', search: '', controller: '', state: '', page: 1 };

export function queryOf(values: Readonly<Record<string, string | number | undefined>>): string {
  const given = Object.entries(values).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return new URLSearchParams(given).toString();
}

export function parseRoute(hash: string): Route {
  const query = new URLSearchParams(hash.replace(/^[^?]*/, ''));
  if (hash.startsWith('#/object?')) return { view: 'object', query: query.toString() };
  const page = Number(query.get('page'));
  return {
    view: 'list',
    search: query.get('search') ?? '',
    controller: query.get('controller') ?? '',
    state: query.get('state') ?? '',
    page: Number.isSafeInteger(page) && page > 1 ? page : 1,
  };
}

export function listHref({ search, controller, state, page }: ListRoute): string {
  const query = queryOf({ search, controller, state, page: page > 1 ? page : undefined });
  return query ? `#/?${query}` : '#/';
}

export const objectHref = ({ apiVersion, kind, namespace, name }: ObjectRef): string =>
  `#/object?${queryOf({ apiVersion, kind, namespace, name })}`;

export function keyHref(entry: { controller: string; key: string; object?: ObjectRef | undefined }): string {
  const { controller, key, object } = entry;
  return object ? objectHref(object) : `#/object?${new URLSearchParams({ controller, key }).toString()}`;
}
