import type { VNode } from 'preact';
import type { Overview } from '../../explain/model.js';
import { count, counted } from './format.js';
import { Badge, Card, Empty } from './parts.js';
import { recentRate, type Rates } from './rates.js';
import { Sparkline } from './sparkline.js';

function Leadership({ buckets }: Pick<Overview['controllers'][number], 'buckets'>): VNode {
  if (buckets.length === 0) return <span class="muted">No election</span>;
  const owned = buckets.filter((bucket) => bucket.owned).length;
  const others = new Set(buckets.flatMap((bucket) => (!bucket.owned && bucket.holder ? [bucket.holder] : [])));
  const leading = buckets.length === 1 ? 'Leader' : `Leads ${owned} of ${buckets.length}`;
  const holders = [...others].join(', ');
  if (owned === 0 && !holders) return <Badge tone="warn">No known leader</Badge>;
  return (
    <>
      <Badge tone={owned > 0 ? 'info' : 'quiet'}>{owned > 0 ? leading : 'Standing by'}</Badge>
      {holders && (
        <small class="clip" title={holders}>
          {owned > 0 ? 'with' : 'for'} {holders}
        </small>
      )}
    </>
  );
}

interface Props {
  readonly overview: Overview;
  readonly rates: Rates;
  readonly onPick: (controller: string) => void;
}

export function Controllers({ overview: { controllers, now }, rates, onPick }: Props): VNode {
  if (controllers.length === 0) {
    return (
      <Card title="Controllers">
        <Empty>This program runs no controllers.</Empty>
      </Card>
    );
  }
  const rows = controllers.map(({ name, kind, depth, busy, workers, runs, errors, loops, buckets }) => {
    const history = rates.byController.get(name) ?? [];
    const rate = recentRate(history);
    return (
      <tr key={name}>
        <th scope="row">
          <button type="button" class="link" title="List its keys" onClick={() => onPick(name)}>
            {name}
          </button>{' '}
          {kind?.toLowerCase() !== name && <small>{kind ?? 'Sync controller'}</small>}{' '}
          {loops > 0 && <Badge tone="loop">{counted(loops, 'loop')}</Badge>}
        </th>
        <td class={depth > 0 ? 'number' : 'number muted'} data-label="Queued">
          {count(depth)}
        </td>
        <td class={busy > 0 ? 'number' : 'number muted'} data-label="Busy">
          {busy}
          <span class="muted"> / {workers}</span>
        </td>
        <td class="number" data-label="Runs">
          {count(runs)}
        </td>
        <td class={errors > 0 ? 'number bad' : 'number muted'} data-label="Errors">
          {count(errors)}
        </td>
        <td class="wide">
          <span class="rate">
            <Sparkline rates={history} now={now} />
            <span class={rate ? '' : 'muted'}>
              {rate === undefined ? '–' : `${rate.toFixed(rate < 100 ? 1 : 0)}/s`}
            </span>
          </span>
        </td>
        <td class="wide leadership">
          <Leadership buckets={buckets} />
        </td>
      </tr>
    );
  });
  return (
    <Card title="Controllers" note="Counted since it started">
      <table class="controllers">
        <thead>
          <tr>
            <th>Name</th>
            <th class="number">Queued</th>
            <th class="number">Busy</th>
            <th class="number">Runs</th>
            <th class="number">Errors</th>
            <th class="wide">Rate</th>
            <th class="leadership">Leadership</th>
          </tr>
        </thead>
        <tbody>{rows}</tbody>
      </table>
    </Card>
  );
}
