import type { Plan } from '@keelson/injection';
import { KeelsonError, type Kind, type KubeObject } from '@keelson/kube';
import { leadership } from '@keelson/reconciler';
import type { Program, StartOptions } from '@keelson/runtime';
import type { Roles } from '../roles.js';
import { underTest } from '../under-test.js';
import { FAULT_KINDS, type FaultKind, type SimulateOptions } from './options.js';
import { seededRandom } from './random.js';
import { Scheduler } from './scheduler.js';

const QUIET_MS = 1_200_000;
const DEFAULT_SEEDS = 100;

/** What all runs of a simulation share. */
export interface Setup<Outside> {
  readonly options: SimulateOptions<Outside>;
  readonly app: Program;
  readonly plan: Plan;
  readonly start: StartOptions & { readonly systemNamespace: string };
  readonly kinds: readonly Kind[];
  readonly roles: Roles;
  /** Whether the program has a controller, and so holds an election. */
  readonly elects: boolean;
  readonly faults: readonly FaultKind[];
  readonly quietMs: number;
  readonly leaseMs: number;
  /** Long Leases need few renewals, which would otherwise be most of a run. */
  readonly electionConfig: KubeObject;
}

function check(valid: boolean, message: string): void {
  if (!valid) throw new KeelsonError(`Cannot simulate: ${message}`);
}

export function seedsOf({ seeds = DEFAULT_SEEDS }: Pick<SimulateOptions, 'seeds'>): readonly number[] {
  const chosen = process.env['KEELSON_SEED'];
  if (chosen) {
    check(/^\d+$/.test(chosen), `KEELSON_SEED is "${chosen}". Give the number of one seed, or unset it.`);
    return [Number(chosen)];
  }
  const valid = (least: number, value: number): boolean => Number.isSafeInteger(value) && value >= least;
  check(
    typeof seeds === 'number'
      ? valid(1, seeds)
      : Array.isArray(seeds) && seeds.length > 0 && seeds.every((seed: number) => valid(0, seed)),
    `"seeds" is ${JSON.stringify(seeds)}. Give how many to run, such as 200, or which, such as [17].`,
  );
  return typeof seeds === 'number' ? Array.from({ length: seeds }, (_, index) => index + 1) : seeds;
}

export function setUp<Outside>(options: SimulateOptions<Outside>): Setup<Outside> {
  const { controllers, outside, faults = FAULT_KINDS, quietMs = QUIET_MS } = options;
  check(!!controllers, '"controllers" is missing. Give a program, or a list of controllers.');
  check(typeof options.scenario === 'function', '"scenario" is missing. Give an async function that acts as the user.');
  check(quietMs >= 1000 && quietMs < Infinity, `"quietMs" is ${quietMs}. Give a finite time of 1000 or more.`);
  for (const kind of faults)
    check(FAULT_KINDS.includes(kind), `"${kind}" is no fault. Choose from: ${FAULT_KINDS.join(', ')}.`);

  const sample = outside?.provide?.(outside.create({ clock: new Scheduler().clock, random: seededRandom() })) ?? [];
  const { overrides = [], disableControllers, namespace, workers } = options;
  const given = { overrides, disableControllers, namespace, workers, systemNamespace: options.systemNamespace };
  const planned = { ...given, overrides: [overrides, sample] };
  const { app, plan, kinds, systemNamespace, roles } = underTest(controllers, planned, options.kinds);
  const elects = !!plan.find(leadership);
  const start = { ...given, systemNamespace };
  const leaseSeconds = Math.min(3600, Math.max(1, Math.floor(quietMs / 2000)));
  const share = (part: number): string => `${Math.round(leaseSeconds * 1000 * part)}ms`;
  const electionConfig = {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { namespace: start.systemNamespace, name: 'config-leader-election' },
    data: { 'lease-duration': share(1), 'renew-deadline': share(0.8), 'retry-period': share(0.6) },
  };
  return {
    options,
    app,
    plan,
    start,
    kinds,
    roles,
    elects,
    faults: faults.filter((kind) => elects || kind !== 'failover'),
    quietMs,
    leaseMs: leaseSeconds * 1000,
    electionConfig,
  };
}
