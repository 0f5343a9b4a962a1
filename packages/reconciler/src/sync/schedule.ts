import type { Clock } from '@keelson/kube';
import { Observable } from 'rxjs';
import { parseCron } from '../controller/cron.js';
import { EVERY_KEY, type Wake } from '../shell/wake.js';

/** The wall clock can jump, so a long wait looks at it again this often. */
const MAX_WAIT_MS = 60_000;

/** Emits at each time of a schedule. Times that were missed, as in a suspended process, count as one. */
export function ticksOf(expression: string, clock: Clock): Observable<Wake> {
  const schedule = parseCron(expression, clock.now(), { minIntervalMs: 1000 });
  return new Observable((subscriber) => {
    let cancel: (() => void) | undefined;
    const waitFor = (due: number | undefined): void => {
      if (due === undefined) return;
      cancel = clock.after(Math.min(MAX_WAIT_MS, due - clock.now()), () => {
        if (clock.now() < due) return waitFor(due);
        waitFor(schedule.next(clock.now()));
        subscriber.next(EVERY_KEY);
      });
    };
    waitFor(schedule.next(clock.now()));
    return (): void => cancel?.();
  });
}
