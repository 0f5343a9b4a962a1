// What the reader has done in a view, kept for each entry of the browser's history so that Back returns to it.
import { createContext } from 'preact';
import { useContext, useState } from 'preact/hooks';

const MAX_VISITS = 100;

export interface Visit {
  scroll: number;
  /** The link that had the focus. A view can have several links to one address. */
  focus?: { readonly href: string; readonly index: number } | undefined;
  /** What `useRemembered` keeps. */
  readonly values: Map<string, unknown>;
}

const newVisit = (): Visit => ({ scroll: 0, values: new Map() });
const visits = new Map<unknown, Visit>();

/** The list comes back as it was left, whichever way leads to it. */
export const listVisit: Visit = newVisit();

/** The visit of the present history entry. A new entry gets a new one. */
export function objectVisit(): Visit {
  const known = visits.get(history.state);
  if (known) return known;
  const [id, visit] = [`${performance.timeOrigin} ${performance.now()}`, newVisit()];
  history.replaceState(id, '');
  if (visits.set(id, visit).size > MAX_VISITS) visits.delete(visits.keys().next().value);
  return visit;
}

const linksTo = (href: string): HTMLElement[] => [
  ...document.querySelectorAll<HTMLElement>(`main a[href="${CSS.escape(href)}"]`),
];

/** Notes where the reader is. Some browsers give a clicked link no focus, so the link that was followed stands in. */
export function leave(visit: Visit): void {
  const focused = document.activeElement as HTMLElement | null;
  const href = focused?.getAttribute('href') ?? location.hash;
  visit.scroll = scrollY;
  visit.focus = { href, index: Math.max(0, linksTo(href).indexOf(focused as HTMLElement)) };
}

export function returnTo({ scroll, focus }: Visit): void {
  const links = focus ? linksTo(focus.href) : [];
  (links[focus?.index ?? 0] ?? links[0] ?? document.querySelector('main'))?.focus({ preventScroll: true });
  scrollTo(0, scroll);
}

export const CurrentVisit = createContext(listVisit);

/** As `useState`, but the value is there again when the reader comes back to the view. */
export function useRemembered<T>(name: string, initial: T): [T, (value: T) => void] {
  const { values } = useContext(CurrentVisit);
  const [value, setValue] = useState(() => (values.get(name) as T | undefined) ?? initial);
  const remember = (next: T): void => {
    values.set(name, next);
    setValue(next);
  };
  return [value, remember];
}
