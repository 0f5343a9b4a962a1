import { token, type Logger, type Token } from '@keelson/injection';
import { backoff, type Clock, type Random } from '@keelson/kube';
import { Subscription, type Observable } from 'rxjs';
import { EVERY_KEY, type Wake } from './wake.js';

export function sourcesOf(tokens: readonly Token<Observable<Wake>>[]): Token<Observable<Wake>[]> {
  const inject = Object.fromEntries(tokens.map((source, index) => [`wakeOn[${index}]`, source]));
  return token('', { inject, create: (given) => Object.values(given) });
}

/** A source that fails is subscribed to again. What it missed meanwhile is unknown, so every key runs. */
export function follow(
  sources: readonly Observable<Wake>[],
  onWake: (wake: Wake) => void,
  { clock, random }: { readonly clock: Clock; readonly random: Random },
  log: Logger,
): Subscription {
  const all = new Subscription();
  const subscribe = (source: Observable<Wake>, failures: number): void => {
    const subscription = source.subscribe({
      next: (wake) => {
        failures = 0;
        onWake(wake);
      },
      error: (error: unknown) => {
        log.error('A source in wakeOn failed; subscribing again', { error });
        const pause = new Subscription(
          clock.after(backoff(failures + 1, 500, 60_000, random), () => {
            pause.unsubscribe();
            subscribe(source, failures + 1);
            onWake(EVERY_KEY);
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
