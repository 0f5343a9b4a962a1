import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { listHref, parseRoute, WHOLE_LIST, type ListRoute, type Route } from './route.js';
import { leave, listVisit, objectVisit, type Visit } from './visits.js';

export interface Navigation {
  readonly route: Route;
  readonly visit: Visit;
  /** The list as it is, or as it was left. */
  readonly list: ListRoute;
  /** Adds nothing to the browser's history, so that typing does not fill it. */
  readonly changeList: (change: Partial<ListRoute>) => void;
}

function locate(): Pick<Navigation, 'route' | 'visit'> {
  const route = parseRoute(location.hash);
  return { route, visit: route.view === 'list' ? listVisit : objectVisit() };
}

export function useRoute(): Navigation {
  const [{ route, visit }, setPlace] = useState(locate);
  const list = useRef(WHOLE_LIST);
  if (route.view === 'list') list.current = route;

  useLayoutEffect(() => {
    const follow = (): void => {
      leave(visit);
      setPlace(locate());
    };
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, [visit]);

  function changeList(change: Partial<ListRoute>): void {
    list.current = { ...list.current, page: 1, ...change };
    history.replaceState(null, '', listHref(list.current));
    setPlace({ route: list.current, visit: listVisit });
  }
  return { route, visit, list: list.current, changeList };
}
