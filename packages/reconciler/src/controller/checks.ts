import { KeelsonError } from '@keelson/kube';
import type { Pace } from './job.js';

export function refuseOption(name: string, problem: string): never {
  throw new KeelsonError(`Controller "${name}": ${problem}`);
}

export function checkJob(name: string, pace: { readonly [K in keyof Pace]?: unknown }): void {
  if (!/^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/.test(name))
    refuseOption(name, 'a name has up to 63 lower-case letters, digits and "-".');
  for (const key of ['workers', 'timeoutMs', 'resyncMs'] as const) {
    // A token's value is not known yet.
    if (typeof pace[key] !== 'object' && !(Number(pace[key] ?? 1) >= 1))
      refuseOption(name, `"${key}" must be 1 or more.`);
  }
}
