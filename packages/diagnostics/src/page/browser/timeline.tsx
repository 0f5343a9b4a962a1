import type { VNode } from 'preact';
import type { Cause, KeyExplanation, RunRecord, Written } from '../../explain/model.js';
import { changeText, duration } from '../../explain/wording.js';
import { count, counted, timeOfDay } from './format.js';
import { Badge, Card, Chips, Empty, ObjectLink, When, type Tone } from './parts.js';
import { useRemembered } from './visits.js';

const RESULTS: Readonly<Record<RunRecord['result'], readonly [Tone, string]>> = {
  success: ['good', 'Succeeded'],
  requeue: ['info', 'Asked to run again'],
  error: ['bad', 'Failed'],
  permanent: ['bad', 'Failed for good'],
  interrupted: ['quiet', 'Interrupted'],
};

const OCCASIONS = {
  timer: 'A timer fired',
  retry: 'A retry was due',
  promotion: 'This replica took over the key',
  resync: 'A resync was due',
};
const OUTCOMES: Partial<Record<Written['result'], string>> = { refused: 'Refused', unknown: 'Outcome unknown' };

function Because({ cause }: { cause: Cause }): VNode {
  if (cause.type === 'source') return <>Woken by {cause.source}</>;
  if (!('object' in cause)) return <>{OCCASIONS[cause.type]}</>;
  const { verb, paths } = changeText(cause);
  return (
    <>
      {cause.type === 'own' ? `The ${cause.object.kind} itself` : <ObjectLink object={cause.object} />} {verb}{' '}
      <Chips items={paths} />
    </>
  );
}

function Write({ write: { verb, object, subresource, result } }: { write: Written }): VNode {
  return (
    <>
      {verb} {subresource && `${subresource} of `}
      <ObjectLink object={object} /> {OUTCOMES[result] && <Badge tone="warn">{OUTCOMES[result]}</Badge>}
    </>
  );
}

function Lines({ label, lines, omitted }: { label: string; lines: readonly VNode[]; omitted: number }): VNode | null {
  if (lines.length + omitted === 0) return null;
  return (
    <dl class="lines">
      <dt>{label}</dt>
      {lines.map((line, index) => (
        <dd key={index}>{line}</dd>
      ))}
      {omitted > 0 && <dd class="muted">and {count(omitted)} more, not recorded</dd>}
    </dl>
  );
}

/** Waiting and running, to the scale of the longest run shown. */
function Span({ run: { waitedMs, durationMs }, longestMs }: { run: RunRecord; longestMs: number }): VNode {
  const [waited, ran] = [(waitedMs / longestMs) * 70, (durationMs / longestMs) * 70 + 2];
  return (
    <span class="span muted">
      waited {duration(waitedMs)}, ran {duration(durationMs)}
      <svg width="72" height="6" aria-hidden="true">
        <rect class="track" width="72" height="6" />
        <rect class="waited" width={waited} height="6" />
        <rect class="ran" x={waited} width={ran} height="6" />
      </svg>
    </span>
  );
}

function Run({ run, by, longestMs, now }: { run: RunRecord; by?: string; longestMs: number; now: number }): VNode {
  const [tone, label] = RESULTS[run.result];
  const { omitted } = run;
  const [open, setOpen] = useRemembered(`reads of ${run.id}`, false);
  const causes = run.causes.map((cause) => (
    <>
      <Because cause={cause} /> {cause.count > 1 && <span class="muted">×{count(cause.count)}</span>}
    </>
  ));
  const reads = run.reads.map(({ kind, query, how = 'tracked' }) => (
    <>
      {`${kind} ${query}`} {how !== 'tracked' && <span class="muted">({how})</span>}
    </>
  ));
  const writes = run.writes.map((write) => <Write write={write} />);
  return (
    <li>
      <span class={`dot ${tone}`} />
      <header>
        <strong class={tone}>{label}</strong>
        <span class="muted">
          {by && `${by} · `}
          {timeOfDay(run.startedAt)} · <When at={run.startedAt} now={now} />
        </span>
        <Span run={run} longestMs={longestMs} />
      </header>
      {run.error && <pre class="error">{run.error}</pre>}
      <Lines label="Why" lines={causes} omitted={omitted.causes} />
      <Lines label="Wrote" lines={writes} omitted={omitted.writes} />
      <details open={open} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary>{counted(reads.length + omitted.reads, 'read')}</summary>
        <Lines label="Read" lines={reads} omitted={omitted.reads} />
        <Lines label="Log id" lines={[<code>{run.id}</code>]} omitted={0} />
      </details>
    </li>
  );
}

export function Timeline({ keys, now }: { keys: readonly KeyExplanation[]; now: number }): VNode {
  const runs = keys
    .flatMap(({ controller, runs }) => runs.map((run) => ({ controller, run })))
    .toSorted((a, b) => b.run.startedAt - a.run.startedAt);
  const longestMs = Math.max(1, ...runs.map(({ run }) => run.waitedMs + run.durationMs));
  return (
    <Card title="Runs" note={runs.length > 1 && `The last ${runs.length}, newest first`}>
      {runs.length === 0 ? (
        <Empty>
          {keys.length === 0 ? 'No controller of this program reconciles it.' : 'This replica remembers no run of it.'}
        </Empty>
      ) : (
        <ol class="timeline">
          {runs.map(({ controller, run }) => (
            <Run
              key={`${controller} ${run.id}`}
              run={run}
              by={keys.length > 1 ? controller : undefined}
              longestMs={longestMs}
              now={now}
            />
          ))}
        </ol>
      )}
    </Card>
  );
}
