import type { Settings } from '@keelson/injection';
import { isLabelValue, jsonEqual, ownValue, thaw, timestamp, type Clock, type Frozen } from '@keelson/kube';
import type { WebhookScope } from '../types.js';
import { allOf, NAMESPACE_LABEL, namespacesNamed, sparedNamespaces, type Entry } from './entries.js';
import { SKIP_BOOKKEEPING, type Interception } from './interception.js';

/** For each item that is about to leave a scope, when that was announced. */
export type Notices = Readonly<Record<string, string>>;

export const STEP_MS = 30_000;
/** Keeps the annotation that holds them well within its limit. */
const MOST_NOTICES = 500;
/** No wildcard and no subresource. */
const KIND_ITEM = /^(CREATE|UPDATE)\/[-a-z0-9.]*\/[-a-z0-9]+\/[-a-z0-9]+$/;

const isKindItem = (item: string): boolean => item.includes('/');

/**
 * The scope of one `mutating` webhook, as a set of items: namespaces, and `OPERATION/group/version/plural`.
 *
 * Replicas see the cluster at different moments, and an object under admission is in nobody's cache. So any replica
 * adds an item at once, but removing one takes two steps: a replica that has not wanted it for 30 s posts a notice, and
 * removes it if that notice still stands 30 s later. Any replica that wants the item takes the notice down. Each
 * replica times both steps itself, so their clocks need not agree.
 */
export class Scope {
  /** Resolves once the webhook has said what it wants. */
  readonly known: Promise<void>;
  readonly #clock: Clock;
  readonly #settings: Settings;
  readonly #heldUntil = new Map<string, number>();
  readonly #parsed = new WeakMap<object, Set<string>>();
  #unwanted = new Map<string, { readonly notice: string | undefined; readonly since: number }>();
  #wanted: WebhookScope | undefined;
  #becomeKnown: (() => void) | undefined;

  constructor(clock: Clock, settings: Settings) {
    this.#clock = clock;
    this.#settings = settings;
    this.known = new Promise((resolve) => (this.#becomeKnown = resolve));
  }

  /** Returns whether that is news. */
  want(scope: WebhookScope): boolean {
    if (jsonEqual(scope, this.#wanted)) return false;
    // The webhook may go on to change its own object.
    this.#wanted = thaw<WebhookScope>(scope);
    this.#becomeKnown?.();
    return true;
  }

  /** Wants more for a while. Returns whether an entry has it all, with no notice posted. */
  hold(scope: WebhookScope, entry: Frozen<Entry> | undefined, notices: Notices): boolean {
    const items = this.#itemsOf(scope).filter((item) => isKindItem(item) || this.#wanted?.namespaces);
    for (const item of items) this.#heldUntil.set(item, this.#clock.monotonic() + STEP_MS);
    const registered = entry && this.#registered(entry);
    return items.every((item) => registered?.has(item) && ownValue(notices, item) === undefined);
  }

  /** What an entry should become, and how soon to ask again. Nothing, until the scope is known. */
  plan(entry: Frozen<Entry>, posted: Notices): { fields: Interception; notices: Notices; againMs: number } | undefined {
    const wanted = this.#wanted;
    if (!wanted) return undefined;
    const now = this.#clock.monotonic();
    const items = new Set(this.#itemsOf(wanted));
    let next = Infinity;
    for (const [item, until] of this.#heldUntil) {
      if (until <= now) this.#heldUntil.delete(item);
      else if (!items.has(item)) {
        items.add(item);
        next = Math.min(next, until);
      }
    }
    const notices: [string, string][] = [];
    const before = this.#unwanted;
    this.#unwanted = new Map();
    for (const item of this.#registered(entry)) {
      if (items.has(item)) continue;
      let notice = ownValue(posted, item);
      const seen = before.get(item);
      const state = seen && seen.notice === notice ? seen : { notice, since: now };
      this.#unwanted.set(item, state);
      const due = now - state.since >= STEP_MS;
      if (due && notice !== undefined) continue;
      if (due && notices.length < MOST_NOTICES) notice = timestamp(this.#clock);
      if (notice !== undefined) notices.push([item, notice]);
      items.add(item);
      next = Math.min(next, (due ? now : state.since) + STEP_MS);
    }
    return {
      fields: this.#fields([...items].toSorted(), wanted),
      notices: Object.fromEntries(notices),
      againMs: next - now,
    };
  }

  #itemsOf({ kinds, namespaces = [] }: WebhookScope): string[] {
    return this.#allowed([
      ...namespaces,
      ...kinds.flatMap(({ group, version, plural, operations = ['CREATE', 'UPDATE'] }) =>
        operations.map((operation) => `${operation}/${group}/${version}/${plural}`),
      ),
    ]);
  }

  /** One item that the API server refuses would keep all others from being written. */
  #allowed(items: readonly string[]): string[] {
    const spared = sparedNamespaces(this.#settings);
    return items.filter((item) =>
      isKindItem(item) ? KIND_ITEM.test(item) : item && isLabelValue(item) && !spared.includes(item),
    );
  }

  #registered(entry: Frozen<Entry>): Set<string> {
    let items = this.#parsed.get(entry);
    if (items) return items;
    const listed = entry.namespaceSelector?.matchExpressions?.[1];
    const isList = this.#wanted?.namespaces && listed?.key === NAMESPACE_LABEL && listed.operator === 'In';
    const kinds = (entry.rules ?? []).flatMap(({ operations = [], apiGroups, apiVersions, resources }) =>
      operations.map((operation) => `${operation}/${apiGroups?.[0]}/${apiVersions?.[0]}/${resources?.[0]}`),
    );
    items = new Set(this.#allowed([...((isList && listed.values) || []), ...kinds]));
    this.#parsed.set(entry, items);
    return items;
  }

  #fields(items: readonly string[], wanted: WebhookScope): Interception {
    const operationsOf = new Map<string, string[]>();
    for (const item of items.filter(isKindItem)) {
      const slash = item.indexOf('/');
      const kind = item.slice(slash + 1);
      operationsOf.set(kind, [...(operationsOf.get(kind) ?? []), item.slice(0, slash)]);
    }
    const rules = [...operationsOf].map(([kind, operations]) => {
      const [group = '', version = '', plural = ''] = kind.split('/');
      const scope = wanted.namespaces ? 'Namespaced' : '*';
      return { apiGroups: [group], apiVersions: [version], resources: [plural], operations, scope };
    });
    const namespaces = items.filter((item) => !isKindItem(item));
    const { namespace: only, systemNamespace } = this.#settings;
    return {
      rules: rules.length > 0 ? rules : undefined,
      namespaceSelector: allOf(
        namespacesNamed('NotIn', sparedNamespaces(this.#settings)),
        // `In` needs a value. One that is ruled out above matches nothing.
        wanted.namespaces && namespacesNamed('In', namespaces.length > 0 ? namespaces : [systemNamespace]),
        only ? namespacesNamed('In', [only]) : undefined,
        wanted.namespaceSelector,
      ),
      objectSelector: allOf(wanted.objectSelector),
      matchConditions: SKIP_BOOKKEEPING,
    };
  }
}
