import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { KeyList, Overview } from '../../explain/model.js';
import { count, counted, labelOf, nameOf } from './format.js';
import { Badge, Card, Empty, When, type Tone } from './parts.js';
import { keyHref, queryOf, type ListRoute } from './route.js';
import type { Polled } from './use-poll.js';

const PAGE_SIZE = 25;

type ListedKey = KeyList['keys'][number];

const HEALTH: Readonly<Record<ListedKey['health'], readonly [Tone, string]>> = {
  failing: ['bad', 'Failing'],
  looping: ['loop', 'Looping'],
  deleting: ['warn', 'Deleting'],
  'not-ready': ['warn', 'Not Ready'],
  pending: ['quiet', 'Not run yet'],
  ok: ['good', 'OK'],
  elsewhere: ['quiet', 'Unknown'],
};

const STATES = {
  failing: 'Failing',
  looping: 'Looping',
  'not-ready': 'Not Ready',
  ready: 'Ready',
  deleting: 'Deleting',
};

export const keysPath = ({ search, controller, state, page }: ListRoute): string =>
  `api/keys?${queryOf({ search: search.trim(), controller, state, offset: (page - 1) * PAGE_SIZE, limit: PAGE_SIZE })}`;

function Row({ entry, now }: { entry: ListedKey; now: number }): VNode {
  const [tone, label] = HEALTH[entry.health];
  const { owner, uses } = entry;
  const notes = [
    entry.message,
    uses && `Uses ${uses.kind} ${nameOf(uses)}`,
    !owner.self && (owner.replica ? `Owned by ${owner.replica}` : 'No known owner'),
  ].filter((note) => typeof note === 'string');
  return (
    <li>
      <Badge tone={tone}>{label}</Badge>
      <span class="what">
        <a class="clip" href={keyHref(entry)} title={entry.key}>
          {labelOf(entry).name}
        </a>
        {notes.map((note) => (
          <small class="clip" title={note}>
            {note}
          </small>
        ))}
      </span>
      <span class="muted clip" title={entry.controller}>
        {entry.controller}
      </span>
      <span class="muted number">{entry.lastRunAt !== undefined && <When at={entry.lastRunAt} now={now} />}</span>
    </li>
  );
}

function emptyText({ search, state }: ListRoute): string {
  if (search) return `No key matches “${search}”.`;
  return state ? 'No key is in that state.' : 'There is nothing to reconcile yet.';
}

interface Props {
  readonly overview: Overview;
  readonly keys: Polled<KeyList>;
  readonly list: ListRoute;
  readonly onChange: (change: Partial<ListRoute>) => void;
}

export function Keys({ overview, keys: { data, dataPath }, list, onChange }: Props): VNode {
  const search = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const focus = (event: KeyboardEvent): void => {
      if (event.key !== '/' || event.ctrlKey || event.metaKey || event.target === search.current) return;
      event.preventDefault();
      search.current?.select();
      search.current?.focus();
    };
    addEventListener('keydown', focus);
    return () => removeEventListener('keydown', focus);
  }, []);

  const { total = 0, failing = 0, notReady = 0, ownsAll = true, keys = [] } = data ?? {};
  const answered = dataPath === keysPath(list);
  const pages = Math.max(1, Math.ceil(total / PAGE_SIZE));
  // Keys may go while their page is open.
  useEffect(() => {
    if (answered && list.page > pages) onChange({ page: pages });
  });

  // A button that is truly disabled would lose the focus.
  const turn = (label: string, page: number): VNode => {
    const exists = page >= 1 && page <= pages;
    return (
      <button type="button" aria-disabled={!exists} onClick={() => exists && onChange({ page })}>
        {label}
      </button>
    );
  };
  const note = data && (
    <>
      {failing > 0 && <span class="bad">{count(failing)} failing</span>}
      {failing > 0 && ' of '}
      {counted(total, 'key')}
      {notReady > 0 && <span class="warn"> · {counted(notReady, 'object')} not Ready</span>}
    </>
  );
  return (
    <Card title="Keys" note={note}>
      <div class="tools" role="search">
        <input
          ref={search}
          type="search"
          aria-label="Search keys"
          aria-keyshortcuts="/"
          placeholder="Name, kind/name, reason or label (press /)"
          autocomplete="off"
          spellcheck={false}
          value={list.search}
          onInput={({ currentTarget }) => onChange({ search: currentTarget.value })}
        />
        <select
          aria-label="State"
          value={list.state}
          onChange={({ currentTarget }) => onChange({ state: currentTarget.value })}
        >
          <option value="">All states</option>
          {Object.entries(STATES).map(([state, label]) => (
            <option key={state} value={state}>
              {label}
            </option>
          ))}
        </select>
        <select
          aria-label="Controller"
          value={list.controller}
          onChange={({ currentTarget }) => onChange({ controller: currentTarget.value })}
        >
          <option value="">All controllers</option>
          {overview.controllers.map(({ name }) => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
        </select>
      </div>
      <ul class="rows keys" aria-busy={!answered}>
        {keys.map((entry) => (
          <Row key={`${entry.controller} ${entry.key}`} entry={entry} now={overview.now} />
        ))}
      </ul>
      {data && total === 0 && <Empty>{emptyText(list)}</Empty>}
      {list.search && !ownsAll && <Empty>What a key uses is known only to its owner, so search there too.</Empty>}
      {pages > 1 && (
        <nav class="tools" aria-label="Pages">
          <span class="muted">
            Page {count(list.page)} of {count(pages)}
          </span>
          {turn('Previous', list.page - 1)}
          {turn('Next', list.page + 1)}
        </nav>
      )}
    </Card>
  );
}
