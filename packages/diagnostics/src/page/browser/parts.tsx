import type { ComponentChildren, VNode } from 'preact';
import type { ObjectRef, Staleness } from '../../explain/model.js';
import { nameOf, relative } from './format.js';
import { objectHref } from './route.js';
import type { Problem } from './use-poll.js';

export type Tone = 'good' | 'warn' | 'bad' | 'loop' | 'info' | 'quiet';

interface Parent {
  readonly children: ComponentChildren;
}

export function Card({ title, note, children }: Parent & { title: string; note?: ComponentChildren }): VNode {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <span class="muted">{note}</span>
      </header>
      {children}
    </section>
  );
}

export function Badge({ tone, children }: Parent & { tone: Tone }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Notice({ tone, title, children }: Parent & { tone: Tone; title: string }): VNode {
  return (
    <p class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
      <strong>{title}</strong> {children}
    </p>
  );
}

export function Trouble({ problem }: { problem: Problem }): VNode {
  return problem.refusal === undefined ? (
    <Notice tone="bad" title="The program does not answer.">
      What you see may be out of date. Check that it runs, and that <code>kubectl port-forward</code> still does.
    </Notice>
  ) : (
    <Notice tone="warn" title="The program cannot show this.">
      {problem.refusal}
    </Notice>
  );
}

export function Stale({ since, cause, now }: Staleness & { now: number }): VNode {
  return (
    <Notice tone="warn" title="This is the last known state.">
      It went stale <When at={since} now={now} />. {cause}
    </Notice>
  );
}

export function Empty({ children }: Parent): VNode {
  return <p class="empty">{children}</p>;
}

export function When({ at, now }: { at: number; now: number }): VNode | null {
  const date = new Date(at);
  if (Number.isNaN(date.getTime())) return null;
  return (
    <time dateTime={date.toISOString()} title={date.toISOString()}>
      {relative(at, now)}
    </time>
  );
}

export function ObjectLink({ object }: { object: ObjectRef }): VNode {
  return (
    <a href={objectHref(object)}>
      {object.kind} {nameOf(object)}
    </a>
  );
}

export function Chips({ items }: { items: readonly string[] }): VNode {
  return (
    <span class="chips">
      {items.map((item) => (
        <code key={item}>{item}</code>
      ))}
    </span>
  );
}
