import { Cluster, systemClock, type Clock, type Random, type Transport } from '@keelson/kube';
import { RootLogger, type Logger } from './logging/logger.js';
import { token, type Token } from './container/token.js';

/** The program's settings, from its command line or from the options of `start`. */
export interface Settings {
  /** The program's name. Its Secret, Service, webhook configurations and field manager are named after it. */
  readonly program: string;
  readonly systemNamespace: string;
  /** `--namespace` as it was given: one name, or several with commas between. */
  readonly namespace?: string | undefined;
  /** The same as a list. If set, informers that name no namespace watch only these. */
  readonly namespaces?: readonly string[] | undefined;
  /** The process runs outside the cluster. */
  readonly local: boolean;
  readonly webhookPort: number;
  /** The default for controllers that set none. */
  readonly workers: number;
  readonly qps?: number | undefined;
  /** There is no leader election: the process assumes that it is the only replica. */
  readonly disableHa?: boolean | undefined;
  /** How long running reconciles may go on once the program is told to stop. */
  readonly drainMs: number;
  /** The default resync period, for controllers that set none. */
  readonly resyncMs?: number | undefined;
  /** Names this replica in its Leases. Default: the machine's name. */
  readonly hostname?: string | undefined;
}

/** The program's name, its namespaces and the other flags that every program has. */
export const settings: Token<Settings> = token('settings');
/** The connection to the API server. */
export const transport: Token<Transport> = token('transport');
/** The time and timers. Tests and simulations replace it, so use it in place of `Date.now` and `setTimeout`. */
export const clock: Token<Clock> = token('clock', { value: systemClock });
/** Random numbers from 0 to 1. Simulations replace it with a seeded source. */
export const random: Token<Random> = token('random', { value: Math.random });
/** The program's logger. In a reconcile, prefer the context's `log`, which names the key. */
export const logger: Token<Logger> = token('logger', { create: (): Logger => new RootLogger() });

/** The namespace that holds the program's own objects. It can stand wherever a token takes a namespace. */
export const systemNamespace: Token<string> = token('system namespace', {
  inject: { settings },
  create: (given) => given.settings.systemNamespace,
});

/** The cluster that the program runs against. */
export const cluster: Token<Cluster> = token('cluster', {
  inject: { transport, clock, random, settings },
  create: ({ settings: { program, qps }, ...rest }) => new Cluster({ ...rest, qps, fieldManager: program }),
  stop: (made) => made.close(),
});
