import { clock, settings } from '@keelson/injection';
import { formatKey, parseKey, type Frozen, type Kind, type KubeObject, type ObjectKey } from '@keelson/kube';
import { journal, loops, type ControllerJournal } from '@keelson/reconciler';
import { tracker } from '@keelson/tracker';
import { resolveKind } from './kinds.js';
import type { Explanation, KeyExplanation } from './model.js';
import { findObject, isSameKind, knownKinds, namespacesWith } from './objects.js';
import { QueryError } from './query.js';
import { conditionsOf, ownersIn, refTo, refToKey, replicaOf, type Subject } from './subject.js';
import { BoundWorkloads } from './workloads.js';

const MOST_DEPENDANTS = 50;

type Findings = Omit<Explanation, 'version' | 'now' | 'replica'>;

function explainKey(subject: Subject, controller: ControllerJournal, key: string): KeyExplanation {
  const { state, next, failures } = controller.status(key);
  return {
    controller: controller.name,
    key,
    owner: ownersIn(subject, controller)(key),
    state,
    next,
    failures,
    loop: subject.container.get(loops).of(controller.name)?.loopOf(key),
    runs: controller.runs(key),
    // Two caches of one kind can answer the same question.
    dependencies: [...new Map(controller.dependencies(key).map((one) => [JSON.stringify(one), one])).values()],
  };
}

function bindingsOn(subject: Subject, workload: Frozen<KubeObject>): Explanation['bindings'] {
  const known = knownKinds(subject);
  const additions = subject.plan.declared(BoundWorkloads).flatMap(({ additionsTo }) => additionsTo(workload));
  return additions.map(({ binding: { group, kind, name }, added }) => {
    // A record names no version, and may name a kind that another program serves.
    const apiVersion = known.find((one) => one.group === group && one.kind === kind)?.apiVersion ?? `${group}/`;
    return { binding: { apiVersion, kind, namespace: workload.metadata.namespace, name }, added };
  });
}

function unknownObject(subject: Subject, kind: Kind, key: ObjectKey): QueryError {
  const elsewhere = namespacesWith(subject, kind, key.name).slice(0, 5);
  const advice =
    elsewhere.length > 0
      ? `Try ${elsewhere.map((namespace) => `-n ${namespace}`).join(' or ')}.`
      : `Check its name${kind.namespaced ? ' and namespace' : ''}, and that the program watches it.`;
  return new QueryError(404, `This replica knows no ${kind.kind} ${formatKey(key)}. ${advice}`);
}

async function explainObject(subject: Subject, kind: Kind, place: ObjectKey): Promise<Findings> {
  const { container } = subject;
  const object = await findObject(subject, kind, place);
  const { controllers } = container.get(journal);
  const key = formatKey(place);
  const keys = controllers
    .filter(({ cache }) => cache && isSameKind(cache.kind, kind) && cache.covers(place.namespace))
    .filter((controller) => controller.cache?.get(place) ?? controller.runs(key).length > 0)
    .map((controller) => explainKey(subject, controller, key));
  const { apiVersion } = kind;
  const dependants = container.get(tracker).dependantsOf(object ?? { apiVersion, kind: kind.kind, metadata: place });
  if (!object && keys.length + dependants.length === 0) throw unknownObject(subject, kind, place);
  return {
    object: { ...refTo(kind, place), found: !!object, deleting: !!object?.metadata.deletionTimestamp },
    conditions: conditionsOf(object),
    keys,
    dependants: dependants.slice(0, MOST_DEPENDANTS).map((dependant) => {
      const controller = controllers.find(({ name }) => name === dependant.controller);
      return { ...dependant, object: controller && refToKey(controller, dependant.key) };
    }),
    dependantsTotal: dependants.length,
    bindings: object ? bindingsOn(subject, object) : [],
  };
}

function placeOf({ container }: Subject, kind: Kind, { namespace, name }: ObjectKey): ObjectKey {
  if (!kind.namespaced) return { name };
  return { namespace: namespace || container.get(settings).namespace || 'default', name };
}

function hasKey(controller: ControllerJournal, key: string): boolean {
  for (const known of controller.keys()) if (known === key) return true;
  return false;
}

async function explainControllerKey(subject: Subject, name: string, key: string): Promise<Findings> {
  const { controllers } = subject.container.get(journal);
  const controller = controllers.find((one) => one.name === name);
  if (!controller) {
    const known = controllers.map((one) => one.name).join(', ') || 'none';
    throw new QueryError(404, `This program has no controller "${name}". It has: ${known}.`);
  }
  const kind = controller.cache?.kind;
  if (kind) return await explainObject(subject, kind, placeOf(subject, kind, parseKey(key)));
  if (!hasKey(controller, key)) throw new QueryError(404, `${name} has no key "${key}". /debug/ lists its keys.`);
  const keys = [explainKey(subject, controller, key)];
  return { conditions: [], keys, dependants: [], dependantsTotal: 0, bindings: [] };
}

function find(subject: Subject, query: URLSearchParams): Promise<Findings> {
  const { controller, key, kind: written, apiVersion, namespace, name } = Object.fromEntries(query);
  if (controller && key !== undefined) return explainControllerKey(subject, controller, key);
  if (!written || !name) throw new QueryError(400, 'Give "kind", "namespace" and "name", or "controller" and "key".');
  const kind = resolveKind(knownKinds(subject), written, apiVersion);
  return explainObject(subject, kind, placeOf(subject, kind, { namespace, name }));
}

export async function explain(subject: Subject, query: URLSearchParams): Promise<Explanation> {
  const findings = await find(subject, query);
  return { version: 1, now: subject.container.get(clock).now(), replica: replicaOf(subject), ...findings };
}
