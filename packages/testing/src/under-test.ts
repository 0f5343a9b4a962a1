import type { LogFields, Logger, Part, Plan } from '@keelson/injection';
import { messageOf, type Kind } from '@keelson/kube';
import { planFor, program, type Program, type StartOptions } from '@keelson/runtime';
import { Roles } from './roles.js';

/** What it takes to run some controllers in memory. */
export interface UnderTest {
  readonly app: Program;
  readonly plan: Plan;
  /** What the server must serve besides the built-in kinds. */
  readonly kinds: readonly Kind[];
  readonly systemNamespace: string;
  readonly roles: Roles;
}

export function underTest(controllers: Program | Part, options: StartOptions, extra: readonly Kind[] = []): UnderTest {
  const { systemNamespace = 'keelson-system' } = options;
  const app = 'parts' in controllers ? controllers : program('simulated', controllers);
  const plan = planFor(app, { ...options, systemNamespace });
  const declared = plan.customKinds;
  return {
    app,
    plan,
    kinds: [...new Set([...declared, ...extra])],
    systemNamespace,
    roles: new Roles(app, { ...options, systemNamespace }),
  };
}

/** Keeps only warnings and errors, a line for each. */
export function loggerTo(write: (line: string) => void, common: LogFields = {}): Logger {
  const keep = (message: string, fields?: LogFields): void => {
    const { key, error } = { ...common, ...fields };
    write(`logs: ${message}${typeof key === 'string' ? ` (${key})` : ''}${error ? `: ${messageOf(error)}` : ''}`);
  };
  const drop = (): void => {};
  return { debug: drop, info: drop, warn: keep, error: keep, with: (more) => loggerTo(write, { ...common, ...more }) };
}
