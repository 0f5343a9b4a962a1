import { isDnsSubdomain, KeelsonError, type Frozen } from '@keelson/kube';
import { ConfigMap, Event } from '@keelson/kube/kinds';
import type { Observable } from 'rxjs';
import { ConfigDefinition, type ConfigOptions } from './definition.js';
import { ConfigWatcher, watcherNeeds } from './watcher.js';
import { describeScope, permissionsFor } from '../container/declarations.js';
import { asToken, sharedToken, type Token } from '../container/token.js';

/** The parsed content of one ConfigMap, kept current. */
export interface ConfigStore<T> {
  /** The last good value. It is there once the store has started, which is before whatever injects it starts. */
  readonly value: Frozen<T>;
  /** Emits each new value that differs from the last, just after `value` is updated. */
  readonly changes: Observable<Frozen<T>>;
}

/**
 * Settings that an operator keeps in a ConfigMap, and may edit while the program runs.
 *
 * Content that `parse` refuses is reported in the log and in an Event, and the last good value stays. At start-up there
 * is none, and the defaults may allow what the operator has forbidden. So unless the store is `bestEffort`, it does not
 * start, and nor does anything that injects it, until the ConfigMap can be read and is valid.
 *
 * @example
 * ```ts
 * const banner = configStore({ name: 'config-banner', parse: ({ text = 'Welcome' }) => text });
 * ```
 */
export function configStore<T>(options: ConfigOptions<T>): Token<ConfigStore<T>> {
  const { name, parse, keys = [], required = false, bestEffort = false } = options;
  if (!isDnsSubdomain(name)) {
    throw new KeelsonError(`"${name}" cannot name a ConfigMap. Use lower-case letters, digits, dots and dashes.`);
  }
  if (required && bestEffort) throw new KeelsonError(`configStore(${name}) is required and bestEffort. Choose one.`);
  const definition = new ConfigDefinition(options);
  const { namespace } = definition;
  return sharedToken(
    `configStore(${name}${describeScope({ namespace })})`,
    [namespace, parse, keys, required, bestEffort],
    {
      inject: { ...watcherNeeds, namespace: asToken<string>(namespace) },
      create: (given) => new ConfigWatcher(definition, given),
      start: (watcher, signal) => watcher.start(signal),
      stop: (watcher) => watcher.stop(),
      declares: [
        definition,
        ...permissionsFor(ConfigMap, ['list', 'watch'], { namespace, names: [name] }),
        ...permissionsFor(Event, ['create'], { namespace }),
      ],
    },
  );
}
