import {
  clock,
  identityOf,
  token,
  type Dependant,
  type LazyCause,
  type Run,
  type SharedInformer,
  type Token,
} from '@keelson/injection';
import {
  formatSelector,
  parseApiVersion,
  type Clock,
  type KindName,
  type KubeObject,
  type ObjectKey,
} from '@keelson/kube';
import { describeQuery, viewOf, type DependencyView } from './explain.js';
import { Source, type Interest, type Select, type Watcher } from './source.js';

function idOf(source: Source, interest: Interest): string {
  const prefix = `${identityOf(source)} ${interest.by} `;
  if (interest.by === 'name') return prefix + interest.key;
  if (interest.by === 'selector') return `${prefix}${interest.namespace ?? ''} ${formatSelector(interest.selector)}`;
  return interest.by === 'index' ? `${prefix}${identityOf(interest.index)} ${interest.value}` : prefix;
}

/** That one key read one thing. */
class Dependency implements Watcher {
  readonly source: Source;
  readonly interest: Interest;
  selects: readonly Select[] | undefined;
  /** Whether the run under way has read it. */
  fresh = false;
  cancelLease: (() => void) | undefined;
  readonly dependant: Dependant;
  readonly key: string;

  constructor(source: Source, interest: Interest, { dependant, key }: Run) {
    this.source = source;
    this.interest = interest;
    this.dependant = dependant;
    this.key = key;
  }

  wake(cause: LazyCause): void {
    this.dependant.wake(this.key, cause, this.source.lane);
  }
}

/**
 * Knows which keys depend on what.
 *
 * A read is recorded in the same tick as it is made, so no change can fall between the two, and recording never has to
 * wake the key to be safe.
 */
export class Tracker {
  readonly #clock: Clock;
  readonly #sources = new WeakMap<object, Source>();
  /** Those whose informer has not stopped. */
  readonly #live = new Set<Source>();
  readonly #dependants = new Map<Dependant, Map<string, Map<string, Dependency>>>();
  #size = 0;

  constructor(time: Clock) {
    this.#clock = time;
  }

  /** How many dependencies there are, over all keys. */
  get size(): number {
    return this.#size;
  }

  sourceOf(informer: SharedInformer<KubeObject>): Source {
    const known = this.#sources.get(informer);
    if (known) return known;
    const source = Source.of(informer);
    this.#sources.set(informer, source);
    this.#live.add(source);
    informer.changes.subscribe({ complete: () => this.#live.delete(source) });
    return source;
  }

  /** What a key depends on now, and the objects that answer it. */
  dependenciesOf(dependant: Dependant, key: string): DependencyView[] {
    const all = this.#dependants.get(dependant)?.get(key)?.values() ?? [];
    // A key may both read a thing and hold a lease on it.
    const distinct = new Map([...all].map((one) => [idOf(one.source, one.interest), one]));
    return [...distinct.values()].map(({ source, interest }) => viewOf(source, interest));
  }

  /** The keys that have read an object, in any version of its kind, or wait for it by name. */
  dependantsOf(object: KindName & { readonly metadata: ObjectKey }): { controller: string; key: string }[] {
    const { group } = parseApiVersion(object.apiVersion);
    const found = new Map<string, { controller: string; key: string }>();
    for (const source of this.#live) {
      if (source.kind !== object.kind || source.cache?.kind.group !== group) continue;
      for (const watcher of source.watchersAt(object.metadata)) {
        if (!(watcher instanceof Dependency)) continue;
        const { dependant, key } = watcher;
        found.set(`${dependant.name} ${key}`, { controller: dependant.name, key });
      }
    }
    return [...found.values()];
  }

  record(run: Run, source: Source, interest: Interest, select?: Select): void {
    const dependency = this.#obtain(run, idOf(source, interest), source, interest);
    const earlier = dependency.fresh ? dependency.selects : [];
    dependency.selects = select && earlier && [...earlier, select];
    dependency.fresh = true;
  }

  /** Records a dependency that later runs need not repeat. It lasts until the lease lapses or the key is forgotten. */
  lease(run: Run, source: Source, interest: Interest, leaseMs: number): void {
    const { dependant, key } = run;
    const id = `lease ${idOf(source, interest)}`;
    const dependency = this.#obtain(run, id, source, interest);
    dependency.cancelLease?.();
    dependency.cancelLease = this.#clock.after(leaseMs, () =>
      this.#drop(dependant, key, (other) => other === dependency),
    );
  }

  /** A run that succeeded replaces its key's dependencies. One that failed may have stopped short, so it only adds. */
  finish({ dependant, key }: Run, succeeded: boolean): void {
    this.#drop(dependant, key, (dependency) => {
      const { fresh } = dependency;
      dependency.fresh = false;
      // An earlier run may have selected other parts of the same object.
      if (!succeeded && fresh) dependency.selects = undefined;
      return succeeded && !fresh && !dependency.cancelLease;
    });
  }

  /** Drops the dependencies of one key, or of every key. */
  forget(dependant: Dependant, key?: string): void {
    for (const each of key === undefined ? (this.#dependants.get(dependant)?.keys() ?? []) : [key]) {
      this.#drop(dependant, each, () => true);
    }
  }

  #obtain(run: Run, id: string, source: Source, interest: Interest): Dependency {
    run.notes?.read(source.kind, describeQuery(source, interest), 'tracked');
    let keys = this.#dependants.get(run.dependant);
    if (!keys) this.#dependants.set(run.dependant, (keys = new Map()));
    let dependencies = keys.get(run.key);
    if (!dependencies) keys.set(run.key, (dependencies = new Map()));
    let dependency = dependencies.get(id);
    if (!dependency) {
      dependencies.set(id, (dependency = new Dependency(source, interest, run)));
      source.add(dependency);
      this.#size++;
    }
    return dependency;
  }

  #drop(dependant: Dependant, key: string, unwanted: (dependency: Dependency) => boolean): void {
    const keys = this.#dependants.get(dependant);
    const dependencies = keys?.get(key);
    if (!dependencies) return;
    for (const [id, dependency] of dependencies) {
      if (!unwanted(dependency)) continue;
      dependencies.delete(id);
      dependency.cancelLease?.();
      dependency.source.delete(dependency);
      this.#size--;
    }
    if (dependencies.size === 0) keys?.delete(key);
  }
}

export const tracker: Token<Tracker> = token('tracker', {
  inject: { clock },
  create: (given) => new Tracker(given.clock),
});
