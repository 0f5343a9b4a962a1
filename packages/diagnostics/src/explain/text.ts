import { formatKey } from '@keelson/kube';
import type {
  Cause,
  ConditionView,
  Dependency,
  Explanation,
  KeyExplanation,
  ObjectRef,
  RunRecord,
  Written,
} from './model.js';
import {
  asksForNoObject,
  changeText,
  deletionText,
  duration,
  loopText,
  OUTDATED,
  topCondition,
  unknownText,
  unselectedText,
  wasDeleted,
} from './wording.js';
import { columns, indent, painter, type Paint, type Style } from './terminal.js';

interface FormatOptions {
  readonly colour: boolean;
  /** How many runs of each key to show. */
  readonly runs: number;
}

interface View {
  readonly paint: Paint;
  readonly runs: number;
  readonly now: number;
}

const CAUSE_WIDTH = 80;

const RESULTS: Record<RunRecord['result'], [Style, string]> = {
  success: ['green', '✓ succeeded'],
  requeue: ['green', '✓ asked to run again'],
  error: ['red', '✗ failed'],
  permanent: ['red', '✗ failed, with no retry'],
  interrupted: ['yellow', '- was cut short'],
};

const PLAIN_CAUSES = {
  timer: 'the delay that it asked for ended',
  retry: 'a retry after a failure',
  promotion: 'this replica took the key over',
  resync: 'a resync',
};

const named = (object: ObjectRef): string => `${object.kind} ${formatKey(object)}`;
const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;
const more = (count: number): string[] => (count > 0 ? [`and ${count} more`] : []);

function section(title: string, lines: readonly string[], { paint }: View): string[] {
  return lines.length > 0 ? ['', paint('bold', title), ...indent(lines)] : [];
}

function conditionRow({ type, status, reason, message, lastTransitionTime }: ConditionView, view: View): string[] {
  const age = view.now - Date.parse(lastTransitionTime ?? '');
  const style = status === 'True' ? 'green' : status === 'False' ? 'red' : 'yellow';
  const since = Number.isNaN(age) ? '' : `for ${duration(age)}`;
  return [type, view.paint(style, status), view.paint('dim', since), [reason, message].filter(Boolean).join(': ')];
}

function causeLines(cause: Cause): string[] {
  const times = cause.count > 1 ? ` (${cause.count} times)` : '';
  if (cause.type === 'source') return [`woken by ${cause.source}${times}`];
  if (!('object' in cause)) return [PLAIN_CAUSES[cause.type] + times];
  const { verb, paths } = changeText(cause);
  const head = `${cause.type === 'own' ? 'it' : named(cause.object)} ${verb}${times}`;
  if (paths.length === 0) return [head];
  const line = `${head}: ${paths.join(', ')}`;
  return line.length <= CAUSE_WIDTH ? [line] : [`${head}:`, ...indent(paths)];
}

/** A read is marked if a change of what it found would not run the key again. */
function readLines(reads: RunRecord['reads'], { paint }: View): string[] {
  const marks = new Map<string, string>();
  for (const { kind, query, how = 'tracked' } of reads) {
    const text = `${kind} ${query}`;
    if (marks.get(text) !== '') marks.set(text, how === 'tracked' ? '' : ` (${how})`);
  }
  return [...marks].map(([text, mark]) => text + paint('dim', mark));
}

function writeText({ verb, object, subresource, result }: Written, { paint }: View): string {
  const trouble = { stored: '', deleted: '', refused: ' (refused)', unknown: ' (no answer)' }[result];
  return `${verb} ${subresource ? `${subresource} of ` : ''}${named(object)}${paint('red', trouble)}`;
}

function runLines(run: RunRecord, view: View): string[] {
  const { paint } = view;
  const { causes, reads, writes, omitted, error } = run;
  const timing = `waited ${duration(run.waitedMs)}, ran ${duration(run.durationMs)}, run ${run.id}`;
  const rows = Object.entries({
    because: [...causes.flatMap(causeLines), ...more(omitted.causes)],
    read: [...readLines(reads, view), ...more(omitted.reads)],
    wrote: [...writes.map((write) => writeText(write, view)), ...more(omitted.writes)],
    error: error ? [paint('red', error)] : [],
  }).flatMap(([label, texts]) => texts.map((text, at) => [paint('dim', (at ? '' : label).padEnd(7)), text]));
  const head = `${paint(...RESULTS[run.result])} ${duration(view.now - run.startedAt)} ago  ${paint('dim', timing)}`;
  return [head, ...indent(columns(rows))];
}

function dependencyLines({ kind, query, objects, total, repeated = 0 }: Dependency, { paint }: View): string[] {
  const [first] = objects;
  if (asksForNoObject(query)) return [`- ${kind}: ${query}`];
  if (first?.unselected)
    return [`${paint('red', '✗')} ${named(first)}  ${paint('red', unselectedText(first.unselected))}`];
  if (first?.missing) return [`${paint('red', '✗')} ${named(first)}  ${paint('red', 'missing')}`];
  if (first && query === formatKey(first)) return [`${paint('green', '✓')} ${named(first)}`];
  const head = `${total > 0 ? paint('green', '✓') : '-'} ${kind} ${query}  ${paint('dim', counted(total, 'object') + (repeated > 0 ? `, ${repeated} of them counted above` : ''))}`;
  return [
    head,
    ...indent(indent([...objects.map((object) => formatKey(object)), ...more(total - repeated - objects.length)])),
  ];
}

function nextText({ state, next, failures, runs }: KeyExplanation, { now }: View): string {
  const after = failures > 0 ? `, after ${counted(failures, 'failure')} in a row` : '';
  if (state === 'running') return `Running now${after}.`;
  if (state === 'queued') return `Waiting for a worker${after}.`;
  if (next) return `Next ${next.type === 'retry' ? 'retry' : 'run'} in ${duration(next.at - now)}${after}.`;
  return `${runs.length > 0 ? 'No retry is due' : 'No run is recorded'}. It runs when it or a dependency changes.`;
}

function stateLines(key: KeyExplanation, view: View): string[] {
  const { owner, loop } = key;
  if (!owner.self) {
    if (!owner.replica) {
      const failed =
        key.failures > 0
          ? [`When this replica last owned it, it had failed ${counted(key.failures, 'time')} in a row.`]
          : [];
      return [
        view.paint('yellow', 'No replica is known to own this key. It runs once one takes its Lease.'),
        ...failed,
      ];
    }
    // An identity is the pod's name, an underscore and a random suffix.
    const pod = owner.replica.replace(/_[^_]*$/, '');
    return [view.paint('yellow', `Replica ${owner.replica} owns this key.`), `For its runs, ask the pod ${pod}.`];
  }
  if (!loop) return [nextText(key, view)];
  const who = loopText('This controller', loop);
  const where = loop.paths.length > 0 ? ` at ${loop.paths.join(', ')}` : '';
  return [view.paint('yellow', `Loop: ${who}${where}, so it is slowed down.`), nextText(key, view)];
}

function keyLines(key: KeyExplanation, view: View): string[] {
  const runs = key.runs.slice(0, view.runs).flatMap((run, at) => [...(at > 0 ? [''] : []), ...runLines(run, view)]);
  const hidden = key.runs.length - view.runs;
  if (hidden > 0) runs.push(view.paint('dim', `and ${hidden} earlier: add --runs ${key.runs.length}`));
  const dependencies = key.dependencies.flatMap((dependency) => dependencyLines(dependency, view));
  if (!key.owner.self) dependencies.push(view.paint('dim', unknownText(key.owner)));
  const lines = [
    ...stateLines(key, view),
    ...section('Depends on', dependencies, view),
    ...section('Last runs', runs, view),
  ];
  return section(`Controller ${key.controller}`, lines, view);
}

function headline(explanation: Explanation, { paint }: View): string {
  const { object, keys, conditions } = explanation;
  if (!object) return paint('bold', `Key ${keys[0]?.key}`);
  const name = paint('bold', named(object));
  if (object.unselected) return `${name} ${paint('red', unselectedText(object.unselected))}`;
  if (!object.found) return `${name} ${paint('red', wasDeleted(explanation) ? 'was deleted' : 'is missing')}`;
  if (object.deleting) return `${name} ${paint('yellow', 'is being deleted')}`;
  const top = topCondition(conditions);
  if (!top || object.outdated) return name;
  const verb = top.type === 'Ready' ? 'is' : 'has';
  return `${name} ${top.status === 'True' ? paint('green', `${verb} ${top.type}`) : paint('red', `${verb} not ${top.type}`)}`;
}

function warnings({ stale, object, bindingsUnknown }: Explanation, { paint, now }: View): string[] {
  const lines = [
    stale && `This is the last known state, stale for ${duration(now - stale.since)}. ${stale.cause}`,
    object?.finalizers && deletionText(object.finalizers),
    object?.outdated && OUTDATED,
    bindingsUnknown && 'It cannot be read now, so its bindings are unknown.',
  ];
  return lines.flatMap((line) => (line ? paint('yellow', line) : []));
}

/** An explanation as a person reads it in a terminal. The caller escapes control characters in its strings. */
export function formatExplanation(explanation: Explanation, { colour, runs }: FormatOptions): string {
  const { now, conditions, keys, bindings, dependants, dependantsTotal, ownsAll = true } = explanation;
  const view = { paint: painter(colour), runs, now };
  const woken = dependants.map(({ controller, key, object }) => [
    object ? named(object) : key,
    view.paint('dim', `controller ${controller}`),
  ]);
  const unowned = ownsAll
    ? []
    : [view.paint('dim', 'Keys that this replica does not own are known only to their owner.')];
  const body = [
    ...warnings(explanation, view),
    ...section('Conditions', columns(conditions.map((condition) => conditionRow(condition, view))), view),
    ...section(
      'Bindings',
      bindings.flatMap(({ binding, added }) => [named(binding), ...indent(added)]),
      view,
    ),
    ...keys.flatMap((key) => keyLines(key, view)),
    ...section('Needed by', [...columns(woken), ...more(dependantsTotal - dependants.length), ...unowned], view),
  ];
  if (keys.length + bindings.length + dependants.length === 0 && ownsAll && !explanation.bindingsUnknown) {
    body.push('', 'Nothing in this replica reconciles it, binds it or depends on it.');
  }
  return [headline(explanation, view), ...body, '', view.paint('dim', `From replica ${explanation.replica}`), ''].join(
    '\n',
  );
}
