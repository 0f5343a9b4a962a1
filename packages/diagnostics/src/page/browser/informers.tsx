import type { VNode } from 'preact';
import type { Overview } from '../../explain/model.js';
import { duration } from '../../explain/wording.js';
import { count, counted } from './format.js';
import { Card, Empty, type Tone } from './parts.js';
import { useRemembered } from './visits.js';

/** A program that looks objects up by name has an informer for each. */
const FOLDED = 12;

type Informer = Overview['informers'][number];

const PHASES: Readonly<Record<string, readonly [Tone, string]>> = {
  current: ['good', 'Current'],
  syncing: ['warn', 'Syncing'],
  stale: ['bad', 'Stale'],
  absent: ['quiet', 'Not served'],
  stopped: ['quiet', 'Stopped'],
};

const trouble = ({ phase }: Informer): number => ['syncing', 'stale'].indexOf(phase);

function Row({ informer: { name, size, phase, staleForMs } }: { informer: Informer }): VNode {
  const [tone, label] = PHASES[phase] ?? ['quiet', phase];
  const [resource, ...scope] = name.split(' ');
  return (
    <li title={name}>
      <span class={`dot ${tone}`} />
      <span class="clip">{resource}</span>
      <span class="number">{count(size)}</span>
      <small class="clip">
        <span class={tone === 'good' ? '' : tone}>
          {staleForMs === undefined ? label : `${label} for ${duration(staleForMs)}`}
        </span>
        {scope.length > 0 && ` · ${scope.join(' ')}`}
      </small>
    </li>
  );
}

export function Informers({ informers, objects }: Pick<Overview, 'informers' | 'objects'>): VNode {
  const [all, showAll] = useRemembered('all informers', false);
  const ordered = [...informers.entries()].toSorted(([, a], [, b]) => trouble(b) - trouble(a) || b.size - a.size);
  return (
    <Card title="Informers" note={counted(objects, 'object')}>
      {informers.length === 0 && <Empty>Nothing is watched.</Empty>}
      <ul class="rows informers">
        {ordered.slice(0, all ? undefined : FOLDED).map(([index, informer]) => (
          <Row key={index} informer={informer} />
        ))}
      </ul>
      {informers.length > FOLDED && (
        <footer class="tools">
          <button type="button" onClick={() => showAll(!all)}>
            {all ? 'Show fewer' : `Show all ${count(informers.length)}`}
          </button>
        </footer>
      )}
    </Card>
  );
}
