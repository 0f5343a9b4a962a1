import { clock, currentRun, token, type Token } from '@keelson/injection';
import { messageOf, type Clock } from '@keelson/kube';
import { parseCron, type CronSchedule } from '../controller/cron.js';
import { PermanentError } from '../controller/outcome.js';
import { ActiveRun } from '../controller/run.js';

/** Users write these schedules, so one object must not keep a worker busy. */
const MIN_INTERVAL_MS = 60_000;

/** An object's cron schedule, and when it last ran. */
export interface Schedule {
  /** Five fields, `@daily` or `@every 90m`. */
  readonly cron: string;
  /** An IANA name, such as `Europe/Paris`. Default: UTC. */
  readonly timeZone?: string | undefined;
  /** The last time that `due` returned, which you keep in status. Default: when the object was created. */
  readonly last?: string | undefined;
  /** A time that was missed by more than this is skipped. By default, all missed times count as one, the latest. */
  readonly startingDeadlineMs?: number | undefined;
}

/** Cron schedules of the object being reconciled. */
export interface Schedules {
  /**
   * Returns the time that is due, in RFC 3339, or `undefined` if none is. Either way, the key runs again at the next one.
   * Throws a `PermanentError` for a schedule that cannot be used.
   */
  due(schedule: Schedule): string | undefined;
}

function parse({ cron, timeZone }: Schedule, now: number): CronSchedule {
  try {
    return parseCron(cron, now, { timeZone, minIntervalMs: MIN_INTERVAL_MS });
  } catch (cause) {
    throw new PermanentError(messageOf(cause), { cause });
  }
}

function dueIn(run: ActiveRun, time: Clock, schedule: Schedule): string | undefined {
  const { last = run.object?.metadata.creationTimestamp, startingDeadlineMs = Infinity } = schedule;
  const [now, after] = [time.now(), Date.parse(last ?? '')];
  if (Number.isNaN(after)) throw new PermanentError(`A schedule's "last" must be a time such as 2030-01-31T03:00:00Z.`);
  const times = parse(schedule, now);
  const latest = times.latest(after, now);
  const next = times.next(latest ?? after);
  if (next !== undefined) run.requeueBy(next - now);
  if (latest === undefined || now - latest > startingDeadlineMs) return undefined;
  return `${new Date(latest).toISOString().slice(0, 19)}Z`;
}

/** Tells a reconciler when its object's cron schedule is due. */
export const schedules: Token<Schedules> = /* @__PURE__ */ token('schedules', {
  scope: 'run',
  inject: { clock, run: currentRun },
  create: ({ clock: time, run }) => ({
    due(schedule) {
      if (run instanceof ActiveRun) return dueIn(run, time, schedule);
      throw new PermanentError('"schedules" needs a run to repeat. Inject it into a controller.');
    },
  }),
});
