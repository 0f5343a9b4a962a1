import type { VNode } from 'preact';
import type { Explanation, KeyExplanation } from '../../explain/model.js';
import { deletionText, loopText, OUTDATED, topCondition, unselectedText, wasDeleted } from '../../explain/wording.js';
import { Bindings, Conditions, Standing } from './facts.js';
import { labelOf, type Label } from './format.js';
import { Graph } from './graph.js';
import { Badge, Chips, Notice, type Tone } from './parts.js';
import { Timeline } from './timeline.js';

export function headingOf({ object, keys: [first] }: Explanation): Label {
  return labelOf({ controller: first?.controller ?? '', key: first?.key ?? '', object });
}

/** How it is, and why. */
function verdictOf(explanation: Explanation): readonly [Tone, string, string?] | undefined {
  const { object, keys, conditions } = explanation;
  const failing = keys.find(({ failures }) => failures > 0);
  if (failing) return ['bad', 'Failing', failing.runs.find(({ result }) => result !== 'interrupted')?.error];
  if (keys.some(({ loop }) => loop)) return ['loop', 'Looping'];
  if (object?.unselected) return ['warn', 'Not watched', `It ${unselectedText(object.unselected)}.`];
  if (object?.found === false) return ['quiet', wasDeleted(explanation) ? 'Deleted' : 'Not found'];
  const top = topCondition(conditions);
  if (!top || object?.deleting) return undefined;
  if (object?.outdated) return ['warn', `Not ${top.type}`, OUTDATED];
  return top.status === 'True' ? ['good', top.type] : ['warn', `Not ${top.type}`, top.message || top.reason];
}

function Warnings({ of: { controller, loop, owner } }: { of: KeyExplanation }): VNode {
  return (
    <>
      {loop && (
        <Notice tone="loop" title="This key is in a loop, and has been slowed down.">
          {loopText(controller, loop)}
          {loop.paths.length > 0 ? ' at ' : '.'}
          <Chips items={loop.paths} />
        </Notice>
      )}
      {!owner.self && owner.replica && (
        <Notice tone="info" title={`${owner.replica} owns this key.`}>
          To see what {controller} does with it, forward a port to that replica.
        </Notice>
      )}
      {!owner.self && !owner.replica && (
        <Notice tone="info" title="No replica is known to own this key.">
          It runs once one takes the Lease of {controller}.
        </Notice>
      )}
    </>
  );
}

export function ObjectView({ explanation }: { explanation: Explanation }): VNode {
  const { object, keys, conditions, bindings, bindingsUnknown, now, replica } = explanation;
  const heading = headingOf(explanation);
  const verdict = verdictOf(explanation);
  return (
    <>
      <header class="heading">
        <p class="muted">
          <strong>{heading.kind}</strong> {object?.apiVersion}
        </p>
        <h1>{heading.name}</h1>
        {verdict && <Badge tone={verdict[0]}>{verdict[1]}</Badge>}
        {object?.deleting && <Badge tone="warn">Being deleted</Badge>}
        {verdict?.[2] && <p class="reason">{verdict[2]}</p>}
      </header>
      {object?.finalizers && (
        <Notice tone="warn" title={deletionText(object.finalizers)}>
          It goes once its finalizers are removed.
        </Notice>
      )}
      {object?.found === false && !object.unselected && !wasDeleted(explanation) && (
        <Notice tone="quiet" title="This program does not see this object.">
          It does not exist, or it is outside what the program watches.
        </Notice>
      )}
      {keys.map((key) => (
        <Warnings key={key.controller} of={key} />
      ))}
      <Graph explanation={explanation} centre={{ ...heading, tone: verdict?.[0] ?? 'info' }} />
      <div class="columns object">
        <div class="stack">
          {keys.map((key) => (
            <Standing key={key.controller} of={key} now={now} replica={replica} />
          ))}

          <Conditions conditions={conditions} now={now} bindingsUnknown={bindingsUnknown} />
        </div>
        <div class="stack">
          {(bindings.length > 0 || bindingsUnknown) && <Bindings bindings={bindings} />}
          <Timeline keys={keys} now={now} />
        </div>
      </div>
    </>
  );
}
