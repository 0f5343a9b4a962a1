import { formatKey, ownValue, parseKey, type Kind, type ObjectKey } from '@keelson/kube';
import type { ControllerJournal } from '../journal/controller-journal.js';
import { answersTo, type TrackedRead } from '../journal/dependencies.js';
import type { KeyHealth } from './health.js';
import { conditionsOf, refTo } from './inspected-program.js';
import { isNameOf } from './kinds.js';
import { HEALTHS, type ObjectRef } from './model.js';
import { QueryError } from './query.js';

/** A key, as a search sees it. */
export interface Candidate extends KeyHealth {
  readonly controller: ControllerJournal;
  readonly key: string;
}

type Filter = (candidate: Candidate) => boolean;

/** An object can be failing and Ready at once, so `ready` and `not-ready` go by its condition alone. */
const STATES = new Map<string, Filter>([
  ...HEALTHS.map((state): [string, Filter] => [state, ({ health }) => health === state]),
  ['ready', ({ ready }) => ready === true],
  ['not-ready', ({ ready }) => ready === false],
  ['deleting', ({ controller, key }) => !!controller.objectOf(key)?.metadata.deletionTimestamp],
]);

/** Rewrites the parts of a pasted kubectl command as single words. */
function wordsOf(search: string): string[] {
  return search
    .toLowerCase()
    .replace(
      /^\s*(kubectl|keelson)\s+((get|describe|explain)\s)?|(?<=^|\s)(-a|--all-namespaces|-l|--selector=?)(?=\s|$|(?<==))/g,
      ' ',
    )
    .replace(/(?<=^|\s)(-n|--namespace)[\s=]+(?=\S)/g, '--namespace=')
    .replace(/(?<=^|\s)(not\s*|un)ready(?=\s|$)/g, 'not-ready')
    .replace(/(?<=^|\s)terminating(?=\s|$)/g, 'deleting')
    .split(/[\s,]+/)
    .filter(Boolean);
}

/** Whether a word is a part of an object's name, alone or after `KIND/` or `NAMESPACE/`. */
function names(word: string, kind: Kind, key: ObjectKey): boolean {
  const [, before, name = word] = /^([^/]+)\/(.+)$/.exec(word) ?? [];
  if (!before) return key.name.includes(name);
  return before === key.namespace
    ? key.name.startsWith(name)
    : isNameOf(kind, before) && (name.includes('/') ? formatKey(key) : key.name).includes(name);
}

function matchesItself(word: string, { controller, key, message = '' }: Candidate): boolean {
  const [kind, object] = [controller.cache?.kind, controller.objectOf(key)];
  if (word.startsWith('--namespace=')) return !!kind && word === `--namespace=${parseKey(key).namespace}`;
  if (`${key} ${controller.name} ${kind?.kind ?? ''} ${message}`.toLowerCase().includes(word)) return true;
  if (!kind) return false;
  const [, label, value] = /^(.+?)==?(.*)$/.exec(word) ?? [];
  if (label && ownValue(object?.metadata.labels, label)?.toLowerCase() === value) return true;
  if (isNameOf(kind, word) || names(word, kind, parseKey(key))) return true;
  return conditionsOf(object).some(({ reason = '', message: text = '' }) =>
    `${reason} ${text}`.toLowerCase().includes(word),
  );
}

/** What a user has typed into the search, and the state that they have chosen. It serves one request. */
export class Search {
  readonly #filters: Filter[];
  readonly #words: string[];
  /** For each word and question, since many keys may ask for the same long list. */
  readonly #answers = new Map<string, ObjectRef | undefined>();

  constructor(search: string, state: string | null) {
    if (state && !STATES.has(state))
      throw new QueryError(400, `"state" must be one of ${[...STATES.keys()].join(', ')}.`);
    const words = [...wordsOf(search), ...(state ? [state] : [])];
    this.#filters = words.flatMap((word) => STATES.get(word) ?? []);
    this.#words = words.filter((word) => !STATES.has(word));
  }

  /** Nothing, unless every word fits the key, or the remaining ones fit one thing that it uses. */
  match(candidate: Candidate): { readonly uses?: ObjectRef } | undefined {
    if (!this.#filters.every((passes) => passes(candidate))) return undefined;
    const rest = this.#words.filter((word) => !matchesItself(word, candidate));
    if (rest.length === 0) return {};
    for (const read of candidate.controller.dependencies(candidate.key)) {
      const uses = this.#usedThrough(read, rest);
      if (uses) return { uses };
    }
    return undefined;
  }

  #usedThrough(read: TrackedRead, words: readonly string[]): ObjectRef | undefined {
    const { source, query } = read;
    const kind = source.cache?.kind;
    const named = kind ? words.filter((word) => !isNameOf(kind, word)) : [];
    // A kind alone lists its own objects, as in kubectl, and not the keys that use some.
    if (!kind || named.length === 0) return undefined;
    const first = (keys: readonly ObjectKey[]): ObjectRef | undefined => {
      const found = keys.find((key) => named.every((word) => names(word, kind, key)));
      return found && refTo(kind, found);
    };
    if (query.by === 'name') return first([parseKey(query.key)]);
    const id = JSON.stringify([source.id, source.describe(query), query.by === 'index' && query.value, named]);
    if (!this.#answers.has(id)) this.#answers.set(id, first(answersTo(read).map(({ metadata }) => metadata)));
    return this.#answers.get(id);
  }
}
