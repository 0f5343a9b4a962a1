import type { VNode } from 'preact';
import type { Overview } from '../../model.js';
import { count, counted, duration } from './format.js';
import { Card, Empty, type Tone } from './parts.js';

const PHASES: Readonly<Record<string, readonly [Tone, string]>> = {
  current: ['good', 'Current'],
  syncing: ['warn', 'Syncing'],
  stale: ['bad', 'Stale'],
  absent: ['quiet', 'Not served by this cluster'],
  stopped: ['quiet', 'Stopped'],
};

export function Informers({ informers }: Pick<Overview, 'informers'>): VNode {
  const objects = informers.reduce((sum, { size }) => sum + size, 0);
  return (
    <Card title="Informers" note={counted(objects, 'object')}>
      {informers.length === 0 && <Empty>Nothing is watched.</Empty>}
      <ul class="rows informers">
        {informers.map(({ name, size, phase, staleForMs }) => {
          const [tone, label] = PHASES[phase] ?? ['quiet', phase];
          return (
            <li key={name}>
              <span class={`dot ${tone}`} />
              <span>
                {name}
                <small class={tone === 'bad' ? tone : ''}>
                  {staleForMs ? `${label} for ${duration(staleForMs)}` : label}
                </small>
              </span>
              <span class="number">{count(size)}</span>
            </li>
          );
        })}
      </ul>
    </Card>
  );
}
