import {
  cluster,
  flattenParts,
  informerPool,
  logger,
  Plan,
  provide,
  token,
  type Part,
  type Provision,
} from '@keelson/injection';
import { KeelsonError } from '@keelson/kube';

export interface ProgramOptions {
  /** What `--version` prints. */
  readonly version?: string | undefined;
  /** What `--help` says under the usage line. */
  readonly description?: string | undefined;
}

/** Controllers, webhooks and services that run as one process. */
export interface Program extends ProgramOptions {
  /** Names the program's Service, Secret, webhook configurations and field manager. */
  readonly name: string;
  readonly parts: Part;
}

/** Describes a program. Nothing is made or started until it is given to `main` or `start`. */
export function program(name: string, parts: Part, { version, description }: ProgramOptions = {}): Program {
  return Object.freeze({ name, parts, version, description });
}

function provisionsOf({ name, parts }: Program): Provision[] {
  if (!/^[a-z]([-a-z\d]{0,61}[a-z\d])?$/.test(name)) {
    throw new KeelsonError(
      `"${name}" cannot name a program, because a Service is named after it. ` +
        `Use up to 63 lower-case letters, digits and dashes, with a letter first and no dash last.`,
    );
  }
  return flattenParts(parts);
}

export function controllersOf(app: Program): string[] {
  return [...new Set(provisionsOf(app).flatMap(({ controller }) => controller ?? []))].toSorted();
}

/** What the runtime itself takes from every program's container. */
const essentials = provide(token<unknown>('the runtime'), {
  inject: { cluster, informerPool, logger },
  create: () => undefined,
});

export interface PlanOptions {
  /** What the process supplies. The program's own provisions win over these. */
  readonly environment: Part;
  readonly overrides?: Part | undefined;
  readonly disableControllers?: readonly string[] | undefined;
}

/** Checks a program and lays out its dependencies, without making any. */
export function planOf(app: Program, { environment, overrides, disableControllers = [] }: PlanOptions): Plan {
  const known = controllersOf(app);
  const unknown = disableControllers.find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw new KeelsonError(
      `Cannot disable "${unknown}": ${app.name} has no such controller. ` +
        (known.length > 0 ? `Choose from: ${known.join(', ')}.` : 'It has none to disable.'),
    );
  }
  const enabled = provisionsOf(app).filter(({ controller }) => !controller || !disableControllers.includes(controller));
  return new Plan([environment, essentials, enabled], overrides);
}
