import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Explanation, KeyList, Overview } from '../../explain/model.js';
import { Controllers } from './controllers.js';
import { Informers } from './informers.js';
import { Keys, keysPath } from './keys.js';
import { headingOf, ObjectView } from './object.js';
import { Badge, Empty, Stale, Trouble } from './parts.js';
import { NO_RATES, withSample } from './rates.js';
import { listHref } from './route.js';
import { usePoll, type Polled } from './use-poll.js';
import { useRoute } from './use-route.js';
import { CurrentVisit, returnTo } from './visits.js';

function Pulse({ overview: { data, problem }, paused }: { overview: Polled<Overview>; paused: boolean }): VNode {
  if (paused) return <Badge tone="quiet">Paused</Badge>;
  if (problem?.refusal !== undefined) return <Badge tone="warn">Waiting</Badge>;
  if (problem) return <Badge tone="bad">Unreachable</Badge>;
  if (data?.stale) return <Badge tone="warn">Stale</Badge>;
  return data ? <Badge tone="good">Live</Badge> : <Badge tone="quiet">Connecting</Badge>;
}

/** In a browser without `moveBefore`, a row that moves loses the focus. This gives it back. */
function useSteadyFocus(): void {
  const focused = document.activeElement;
  useLayoutEffect(() => {
    if (document.activeElement !== document.body) return;
    if (focused instanceof HTMLElement || focused instanceof SVGElement) focused.focus({ preventScroll: true });
  });
}

/** What is left to show of an object that the program no longer knows. */
function asGone({ object, keys, ...rest }: Explanation): Explanation {
  const gone = object && {
    ...object,
    found: false,
    deleting: false,
    finalizers: undefined,
    outdated: false,
    unselected: undefined,
  };
  const idle = keys.map((key) => ({ ...key, failures: 0, next: undefined, loop: undefined, dependencies: [] }));
  return {
    ...rest,
    object: gone,
    keys: idle,
    stale: undefined,
    conditions: [],
    dependencies: [],
    dependants: [],
    dependantsTotal: 0,
    bindings: [],
  };
}

export function App(): VNode {
  useSteadyFocus();
  const { route, visit, list, changeList } = useRoute();
  const [paused, setPaused] = useState(false);
  const explainPath = route.view === 'object' ? `api/explain?${route.query}` : undefined;
  const overview = usePoll<Overview>('api/overview', paused);
  const keys = usePoll<KeyList>(route.view === 'list' ? keysPath(list) : undefined, paused);
  const explained = usePoll<Explanation>(explainPath, paused);

  const { data } = overview;
  const rates = useRef(NO_RATES);
  rates.current = useMemo(() => (data ? withSample(rates.current, data) : NO_RATES), [data]);
  const answered = explained.dataPath === explainPath ? explained.data : undefined;
  const explanation = answered && explained.problem?.gone ? asGone(answered) : answered;
  const problem =
    overview.problem ?? (answered && explained.problem?.gone ? undefined : explained.problem) ?? keys.problem;
  const stale = data?.stale ?? explanation?.stale;
  // A view must be drawn before its scroll position and focus can come back.
  const drawn = !!(route.view === 'list' ? data && keys.data : explanation);
  useLayoutEffect(() => void (drawn ? returnTo(visit) : scrollTo(0, 0)), [visit, drawn]);
  const title = [explanation && headingOf(explanation).name, data?.program, 'Keelson'].filter(Boolean).join(' · ');
  useEffect(() => void (document.title = title), [title]);

  function pick(controller: string): void {
    changeList({ controller, search: '', state: '' });
    document.querySelector('.overview')?.scrollIntoView({ block: 'nearest' });
  }

  return (
    <CurrentVisit.Provider value={visit}>
      <header class="bar">
        <a class="brand" href="#/">
          <img src="icon.svg" alt="Keelson" width="24" height="24" />
          <span class="clip">{data?.program}</span>
        </a>
        <span class="replica clip muted" title="This replica">
          {data?.replica}
        </span>
        <span role="status" aria-label="Connection">
          <Pulse overview={overview} paused={paused} />
        </span>
        <button type="button" onClick={() => setPaused(!paused)}>
          {paused ? 'Resume' : 'Pause'}
        </button>
      </header>
      <main tabIndex={-1}>
        {(problem ?? stale) && (
          <div class="trouble">
            {problem ? <Trouble problem={problem} /> : stale && <Stale {...stale} now={data?.now ?? stale.since} />}
          </div>
        )}
        {route.view === 'object' && (
          <a class="back" href={listHref(list)}>
            ← All keys
          </a>
        )}
        {explanation && <ObjectView key={explainPath} explanation={explanation} />}
        {route.view === 'list' && data && (
          <>
            <h1 class="unseen">{data.program}</h1>
            <Controllers overview={data} rates={rates.current} onPick={pick} />
            <div class="columns overview">
              <Keys overview={data} keys={keys} list={list} onChange={changeList} />
              <Informers informers={data.informers} objects={data.objects} />
            </div>
          </>
        )}
        {!problem && !(route.view === 'list' ? data : explanation) && <Empty>Loading…</Empty>}
      </main>
    </CurrentVisit.Provider>
  );
}
