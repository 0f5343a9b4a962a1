import { token, type Cause, type LazyCause, type Logger, type Token } from '@keelson/injection';
import { backoff, type Clock, type Random } from '@keelson/kube';
import { map, Subscription, type Observable } from 'rxjs';
import { EVERY_KEY, type Caused, type Explained, type Mapped, type Wake } from './wake.js';

/** Something that wakes keys, and says why. */
export interface WakeSource {
  readonly wakes: Observable<Caused>;
  /** For when it can say no more than that it was this source. */
  readonly cause: Cause;
  readonly mapped?: Mapped | undefined;
}

export function wakeSource(source: Observable<Wake> & Partial<Explained & Mapped>, cause: Cause): WakeSource {
  const wakes = source.explained ?? source.pipe(map((wake) => ({ wake, cause })));
  return { wakes, cause, mapped: source.keysOf && (source as Mapped) };
}

export function sourcesOf(tokens: readonly Token<Observable<Wake>>[]): Token<WakeSource[]> {
  const inject = Object.fromEntries(tokens.map((source, index) => [`wakeOn[${index}]`, source]));
  return token('', {
    inject,
    create: (given) =>
      Object.entries(given).map(([place, source], index) =>
        wakeSource(source, { type: 'source', source: tokens[index]?.name || place }),
      ),
  });
}

/** A source that fails is subscribed to again. What it missed meanwhile is unknown, so every key runs. */
export function follow(
  sources: readonly WakeSource[],
  onWake: (wake: Wake, cause: LazyCause) => void,
  { clock, random }: { readonly clock: Clock; readonly random: Random },
  log: Logger,
): Subscription {
  const all = new Subscription();
  const subscribe = (source: WakeSource, failures: number): void => {
    const subscription = source.wakes.subscribe({
      next: ({ wake, cause }) => {
        failures = 0;
        onWake(wake, cause);
      },
      error: (error: unknown) => {
        log.error('A source in wakeOn failed; subscribing again', { error });
        const pause = new Subscription(
          clock.after(backoff(failures + 1, 500, 60_000, random), () => {
            pause.unsubscribe();
            subscribe(source, failures + 1);
            onWake(EVERY_KEY, source.cause);
          }),
        );
        all.add(pause);
      },
    });
    all.add(subscription);
  };
  for (const source of sources) subscribe(source, 0);
  return all;
}
