import { stringifyJson, type Kind, type ObjectKey } from '@keelson/kube';
import type { Stored } from '../memory/index.js';
import type { Scenario } from '../simulation/index.js';

/** One thing that the user does. A create `waits` if an earlier object of its name may still be going. */
export type Step =
  | { readonly verb: 'create'; readonly kind: Kind; readonly object: Stored; readonly waits: boolean }
  | { readonly verb: 'patch'; readonly kind: Kind; readonly key: ObjectKey; readonly patch: object }
  | { readonly verb: 'delete'; readonly kind: Kind; readonly key: ObjectKey }
  | { readonly verb: 'settle' };

const POLL_MS = 5000;
/** Two hours, after which the create is refused. */
const MAX_POLLS = 1440;

export async function take<Outside>({ client, get, settle, sleep }: Scenario<Outside>, step: Step): Promise<void> {
  if (step.verb === 'settle') await settle();
  else if (step.verb === 'delete') await client(step.kind).delete(step.key);
  else if (step.verb === 'patch') await client(step.kind).patch(step.key, step.patch);
  else {
    for (let polls = 0; step.waits && polls < MAX_POLLS && get(step.kind, step.object.metadata); polls++)
      await sleep(POLL_MS);
    await client(step.kind).create(step.object);
  }
}

export const scenarioOf =
  (steps: readonly Step[]) =>
  async <Outside>(user: Scenario<Outside>): Promise<void> => {
    for (const step of steps) await take(user, step);
  };

/** Whether a write names an object whose deletion may not have ended. A finalizer may then rightly hold that as in use. */
export function namesDeletedObject(steps: readonly Step[]): boolean {
  let deleted: Extract<Step, { verb: 'delete' }>[] = [];
  for (const step of steps) {
    if (step.verb === 'settle') deleted = [];
    else if (step.verb === 'delete') deleted.push(step);
    else {
      const { metadata: _metadata, ...content } = (
        step.verb === 'create' ? step.object : step.patch
      ) as Partial<Stored>;
      const text = stringifyJson(content);
      const created = step.verb === 'create' && step.object.metadata.name;
      // Re-creating a deleted object waits until the old one is gone, so that deletion has ended.
      deleted = deleted.filter(({ kind, key }) => kind !== step.kind || key.name !== created);
      if (deleted.some(({ key }) => text.includes(JSON.stringify(key.name)))) return true;
    }
  }
  return false;
}

function linesOf(step: Step): string[] {
  if (step.verb === 'settle') return ['await user.settle();'];
  const call = (...args: unknown[]): string =>
    `await user.client(${step.kind.kind}).${step.verb}(${args.map((one) => stringifyJson(one)).join(', ')});`;
  if (step.verb !== 'create') return [step.verb === 'patch' ? call(step.key, step.patch) : call(step.key)];
  const { apiVersion: _version, kind: _kind, ...draft } = step.object;
  const key = JSON.stringify({ namespace: draft.metadata.namespace, name: draft.metadata.name });
  return [
    ...(step.waits ? [`while (user.get(${step.kind.kind}, ${key})) await user.sleep(${POLL_MS});`] : []),
    call(draft),
  ];
}

/** The call of `simulate` that plays these steps with a seed. */
export function printScenario(steps: readonly Step[], seed: number): string {
  const body = steps.flatMap(linesOf).map((line) => `    ${line}`);
  const head = [
    'await simulate({',
    '  ...options, // those of keelson.check.ts, if there is one',
    '  controllers: app,',
    `  seeds: [${seed}],`,
    '  recreate: [],',
  ];
  return [...head, '  async scenario(user) {', ...body, '  },', '});'].join('\n');
}
