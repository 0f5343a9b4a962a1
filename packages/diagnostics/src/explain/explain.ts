import { clock, settings } from '@keelson/injection';
import { formatKey, parseKey, type Kind, type ObjectKey } from '@keelson/kube';
import { tracker } from '@keelson/tracker';
import type { ControllerJournal } from '../journal/controller-journal.js';
import { dependantsOf } from '../journal/dependencies.js';
import { journal } from '../journal/journal.js';
import { loopReports } from '../loops/loop-reports.js';
import { describeReads } from './dependencies.js';
import { ownersIn, ownsAllKeys, refToKey, replicaOf, stalenessOf, type InspectedProgram } from './inspected-program.js';
import { resolveKind } from './kinds.js';
import type { Explanation, KeyExplanation } from './model.js';
import { describeObject, isSameKind, knownKinds, namespacesWith } from './objects.js';
import { QueryError } from './query.js';
import { describeRuns } from './runs.js';

const MAX_DEPENDANTS = 50;

type ExplanationBody = Omit<Explanation, 'version' | 'now' | 'replica' | 'stale' | 'ownsAll'>;

async function explainKey(
  program: InspectedProgram,
  controller: ControllerJournal,
  key: string,
): Promise<KeyExplanation> {
  const { state, next, failures } = controller.status(key);
  const owner = ownersIn(program, controller)(key);
  return {
    controller: controller.name,
    key,
    owner,
    state,
    next: owner.self ? next : undefined,
    failures: !owner.self && owner.replica ? 0 : failures,
    loop: program.container.get(loopReports).of(controller.name).loopOf(key),
    runs: describeRuns(controller.runs(key)),
    dependencies: await describeReads(program, controller.dependencies(key)),
  };
}

async function explainKeys(
  program: InspectedProgram,
  controllers: readonly ControllerJournal[],
  key: string,
): Promise<Pick<Explanation, 'keys' | 'dependencies'>> {
  const keys = await Promise.all(controllers.map((controller) => explainKey(program, controller, key)));
  if (keys.length <= 1) return { keys, dependencies: keys[0]?.dependencies ?? [] };
  return {
    keys,
    dependencies: await describeReads(
      program,
      controllers.flatMap((controller) => controller.dependencies(key)),
    ),
  };
}

function unknownObject(program: InspectedProgram, kind: Kind, key: ObjectKey): QueryError {
  const elsewhere = namespacesWith(program, kind, key.name).slice(0, 5);
  const stale = stalenessOf(program);
  let advice = `Check its name${kind.namespaced ? ' and namespace' : ''}, and that the program watches it.`;
  if (elsewhere.length > 0) advice = `Try ${elsewhere.map((namespace) => `-n ${namespace}`).join(' or ')}.`;
  if (stale) advice += ` What it knows is stale: ${stale.cause}`;
  return new QueryError(404, `This replica knows no ${kind.kind} ${formatKey(key)}. ${advice}`);
}

async function explainObject(program: InspectedProgram, kind: Kind, objectKey: ObjectKey): Promise<ExplanationBody> {
  const { container } = program;
  const facts = await describeObject(program, kind, objectKey);
  const { controllers } = container.get(journal);
  const key = formatKey(objectKey);
  const reconciling = controllers
    .filter(({ cache }) => cache && isSameKind(cache.kind, kind) && cache.covers(objectKey.namespace))
    .filter((controller) => controller.objectOf(key) ?? controller.runs(key).length > 0);
  const dependants = dependantsOf(container.get(tracker), { ...kind, metadata: objectKey });
  const exists = facts.object.found || facts.object.unselected?.certain;
  if (!exists && reconciling.length + dependants.length === 0) throw unknownObject(program, kind, objectKey);
  return {
    ...facts,
    ...(await explainKeys(program, reconciling, key)),
    dependants: dependants.slice(0, MAX_DEPENDANTS).map((dependant) => {
      const controller = controllers.find(({ name }) => name === dependant.controller);
      return { ...dependant, object: controller && refToKey(controller, dependant.key) };
    }),
    dependantsTotal: dependants.length,
  };
}

function objectKeyOf({ container }: InspectedProgram, kind: Kind, { namespace, name }: ObjectKey): ObjectKey {
  if (!kind.namespaced) return { name };
  return { namespace: namespace || container.get(settings).namespaces?.[0] || 'default', name };
}

function hasKey(controller: ControllerJournal, key: string): boolean {
  for (const known of controller.keys()) if (known === key) return true;
  return false;
}

async function explainControllerKey(program: InspectedProgram, name: string, key: string): Promise<ExplanationBody> {
  const { controllers } = program.container.get(journal);
  const controller = controllers.find((one) => one.name === name);
  if (!controller) {
    const known = controllers.map((one) => one.name).join(', ') || 'none';
    throw new QueryError(404, `This program has no controller "${name}". It has: ${known}.`);
  }
  const kind = controller.cache?.kind;
  if (kind) return await explainObject(program, kind, objectKeyOf(program, kind, parseKey(key)));
  if (!hasKey(controller, key)) throw new QueryError(404, `${name} has no key "${key}". /debug/ lists its keys.`);
  return {
    conditions: [],
    ...(await explainKeys(program, [controller], key)),
    dependants: [],
    dependantsTotal: 0,
    bindings: [],
  };
}

function find(program: InspectedProgram, query: URLSearchParams): Promise<ExplanationBody> {
  const { controller, key, kind: written, apiVersion, namespace, name } = Object.fromEntries(query);
  if (controller && key !== undefined) return explainControllerKey(program, controller, key);
  if (!written || !name) throw new QueryError(400, 'Give "kind", "namespace" and "name", or "controller" and "key".');
  const kind = resolveKind(knownKinds(program), written, apiVersion);
  return explainObject(program, kind, objectKeyOf(program, kind, { namespace, name }));
}

export async function explain(program: InspectedProgram, query: URLSearchParams): Promise<Explanation> {
  const findings = await find(program, query);
  const now = program.container.get(clock).now();
  return {
    version: 1,
    now,
    replica: replicaOf(program),
    stale: stalenessOf(program),
    ownsAll: ownsAllKeys(program),
    ...findings,
  };
}
