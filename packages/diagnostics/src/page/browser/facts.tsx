import type { VNode } from 'preact';
import type { ConditionView, Explanation, KeyExplanation } from '../../explain/model.js';
import { unknownText } from '../../explain/wording.js';
import { count } from './format.js';
import { Badge, Card, Chips, Empty, ObjectLink, When, type Tone } from './parts.js';
import { objectHref } from './route.js';

const STATES = { idle: 'Idle', queued: 'Queued', running: 'Running' };
const NEXT = { retry: 'Next retry', timer: 'Next timer', loop: 'Next run, slowed' };

/** Where a key stands with one controller. */
export function Standing({ of, now, replica }: { of: KeyExplanation; now: number; replica: string }): VNode {
  const { controller, state, next, failures, owner } = of;
  const unknown = !owner.self && <span class="muted">{unknownText(owner)}</span>;
  return (
    <Card title="Controller" note={controller}>
      <dl class="facts">
        <div>
          <dt>State</dt>
          <dd>{unknown || STATES[state]}</dd>
        </div>
        <div>
          <dt>{next ? NEXT[next.type] : 'Next run'}</dt>
          <dd>{next ? <When at={Math.max(next.at, now)} now={now} /> : unknown || 'On a change'}</dd>
        </div>
        <div>
          <dt>Failures in a row</dt>
          <dd class={failures > 0 ? 'bad' : ''}>{(failures === 0 && unknown) || count(failures)}</dd>
        </div>
        <div>
          <dt>Owner</dt>
          <dd title={owner.self ? replica : undefined}>{owner.self ? 'This replica' : (owner.replica ?? 'Unknown')}</dd>
        </div>
      </dl>
    </Card>
  );
}

const toneOf = ({ status }: ConditionView): Tone => (status === 'True' ? 'good' : status === 'False' ? 'bad' : 'warn');

export function Conditions({
  conditions,
  now,
  bindingsUnknown,
}: Pick<Explanation, 'conditions' | 'now' | 'bindingsUnknown'>): VNode {
  const readyFirst = conditions.toSorted((a, b) => Number(b.type === 'Ready') - Number(a.type === 'Ready'));
  return (
    <Card title="Conditions">
      {conditions.length === 0 && <Empty>{bindingsUnknown ? 'It cannot be read now.' : 'It has no conditions.'}</Empty>}
      <ul class="rows conditions">
        {readyFirst.map((condition) => (
          <li key={condition.type}>
            <strong>{condition.type}</strong>
            <small>
              <When at={Date.parse(condition.lastTransitionTime ?? '')} now={now} />
            </small>
            <Badge tone={toneOf(condition)}>{condition.status}</Badge>
            {(condition.reason || condition.message) && (
              <p class="muted">
                {condition.reason && <code>{condition.reason}</code>} {condition.message}
              </p>
            )}
          </li>
        ))}
      </ul>
    </Card>
  );
}

export function Bindings({ bindings }: Pick<Explanation, 'bindings'>): VNode {
  return (
    <Card title="Bindings" note="What each put into it">
      {bindings.length === 0 && <Empty>It cannot be read now, so its bindings are unknown.</Empty>}
      <ul class="rows bindings">
        {bindings.map(({ binding, added }) => (
          <li key={objectHref(binding)}>
            <ObjectLink object={binding} />
            {added.length > 0 ? <Chips items={added} /> : <small>Nothing</small>}
          </li>
        ))}
      </ul>
    </Card>
  );
}
