import { basename } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { KeelsonError, messageOf } from '@keelson/kube';
import { tail } from './run.js';
import { kill, type Sandbox } from './sandbox.js';

export interface ServerPlan {
  readonly program: string;
  /** For messages. Default: the program's. */
  readonly name?: string;
  readonly args: readonly string[];
  readonly env?: NodeJS.ProcessEnv;
  /** Throws until this very server is ready. A stranger that won the port must not pass. */
  probe(): Promise<void>;
}

export interface Server<Plan extends ServerPlan = ServerPlan> {
  readonly plan: Plan;
  /** Resolves with an explanation if the server ends without `stop()`. */
  readonly crashed: Promise<KeelsonError>;
  stop(): Promise<void>;
}

// Ports get lost to other processes, and on a starved machine the API server gives up on its own start-up deadlines.
const TRANSIENT = /address already in use|PostStartHook .* failed|context deadline exceeded/;
const ATTEMPTS = 5;

const nameOf = ({ name, program }: ServerPlan): string => name ?? basename(program);

/** Starts a server and waits until it is ready. `makePlan` is called for each attempt, to pick new ports. */
export async function startServer<Plan extends ServerPlan>(
  sandbox: Sandbox,
  makePlan: () => Plan | Promise<Plan>,
  timeoutMs = 180_000,
): Promise<Server<Plan>> {
  const deadline = performance.now() + timeoutMs;
  for (let attempt = 1; ; attempt++) {
    const plan = await makePlan();
    const name = nameOf(plan);
    const { server, log, death } = launch(sandbox, plan);
    while (!death()) {
      try {
        await plan.probe();
        return server;
      } catch (error) {
        if (performance.now() > deadline) {
          await server.stop();
          throw new KeelsonError(
            `${name} was not ready after ${timeoutMs / 1000} s (${messageOf(error)}). Its log ends:\n${tail(log())}`,
          );
        }
      }
      await delay(100);
    }
    if (attempt === ATTEMPTS || !TRANSIENT.test(log())) throw death();
    await delay(100 * attempt);
  }
}

interface Launch<Plan extends ServerPlan> {
  readonly server: Server<Plan>;
  readonly log: () => string;
  readonly death: () => KeelsonError | undefined;
}

function launch<Plan extends ServerPlan>(sandbox: Sandbox, plan: Plan): Launch<Plan> {
  const child = sandbox.spawn(plan.program, plan.args, { env: plan.env });
  let log = '';
  let death: KeelsonError | undefined;
  let stopped = false;
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (chunk: string) => (log = (log + chunk).slice(-32_768)));
  }
  const crashed = new Promise<KeelsonError>((resolve) => {
    const died = (how: string): void => {
      death ??= new KeelsonError(`${nameOf(plan)} ended (${how}). Its log ends:\n${tail(log)}`);
      if (!stopped) resolve(death);
    };
    child.once('error', (error) => died(error.message));
    child.once('close', (code, signal) => died(signal ?? `exit code ${code}`));
  });
  const stop = (): Promise<void> => {
    stopped = true;
    return kill(child);
  };
  return { server: { plan, crashed, stop }, log: () => log, death: () => death };
}
