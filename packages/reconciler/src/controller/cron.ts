import { KeelsonError, messageOf, parseDuration } from '@keelson/kube';
import { Cron } from 'croner';

/** The times of a cron expression, in milliseconds since the epoch. */
export interface CronSchedule {
  /** The first that is later than `after`. */
  next(after: number): number | undefined;
  /** The last that is later than `after`, and not later than `now`. */
  latest(after: number, now: number): number | undefined;
}

interface CronOptions {
  readonly timeZone?: string | undefined;
  readonly minIntervalMs: number;
}

function interval(text: string, minIntervalMs: number): CronSchedule {
  const ms = parseDuration(text);
  if (ms < minIntervalMs || ms % 1000 !== 0) {
    throw new KeelsonError(`@every takes whole seconds, and at least ${minIntervalMs / 1000}s`);
  }
  return {
    next: (after) => after + ms,
    latest: (after, now) => (now - after < ms ? undefined : now - ((now - after) % ms)),
  };
}

function calendar(pattern: string, timezone: string): CronSchedule {
  // croner would read it as one date.
  if (pattern.includes(':')) throw new KeelsonError('it has a colon');
  // Without a callback croner only computes times, so all timers stay on the injected clock.
  const cron = new Cron(pattern, { timezone, mode: '5-part' });
  const next = (after: number): number | undefined => cron.nextRun(new Date(after))?.getTime();
  const isDue = (after: number, now: number): boolean => (next(after) ?? Infinity) <= now;
  return {
    next,
    latest(after, now) {
      if (!isDue(after, now)) return undefined;
      // Bisection, because a year of missed minutes is too many to step through.
      let [early, late] = [after, now];
      while (late - early > 1000) {
        const middle = Math.floor((early + late) / 2);
        if (isDue(middle, now)) early = middle;
        else late = middle;
      }
      return next(early);
    },
  };
}

/** Reads five fields, `@hourly` or `@every 90s`, after an optional `CRON_TZ=`. Throws if no time comes after `now`. */
export function parseCron(expression: string, now: number, { timeZone, minIntervalMs }: CronOptions): CronSchedule {
  try {
    if (expression.length > 256) throw new KeelsonError('it is longer than 256 characters');
    const [, named, pattern = ''] = /^(?:(?:CRON_)?TZ=(\S+)\s+)?(.*)$/s.exec(expression.trim()) ?? [];
    if (named && timeZone) throw new KeelsonError('it names a time zone, and another is given beside it');
    const zone = named || timeZone || 'UTC';
    if (zone !== 'UTC' && !isTimeZone(zone))
      throw new KeelsonError(`"${zone.slice(0, 64)}" is not a time zone such as Europe/Paris`);
    const every = /^@every\s+(.*)$/s.exec(pattern)?.[1];
    const schedule = every ? interval(every, minIntervalMs) : calendar(pattern, zone);
    if (schedule.next(now) === undefined) throw new KeelsonError('that time never comes');
    return schedule;
  } catch (cause) {
    const fix = 'Write five fields, such as "0 3 * * *", or "@hourly", or "@every 90s".';
    const why = messageOf(cause).replace(/\.$/, '');
    throw new KeelsonError(`Cannot use the schedule "${expression.slice(0, 256)}": ${why}. ${fix}`, { cause });
  }
}

function isTimeZone(timeZone: string): boolean {
  try {
    return !!new Intl.DateTimeFormat('en', { timeZone });
  } catch {
    return false;
  }
}
