import { isRecord, KeelsonError } from '@keelson/kube';
import { inject as inversifyInject } from 'inversify';

declare const valueType: unique symbol;
declare const providedType: unique symbol;

/** Names something that the container can supply, and carries its type. */
export interface Token<T> {
  /** For people: start-up errors and `/readyz` show it. */
  readonly name: string;
  /** @internal Tokens with one id are one token, so `lister(Secret)` can be written anywhere, and rebound. */
  readonly id: string;
  /** @internal Used when the program provides nothing else. */
  readonly fallback?: TaggedProvider | undefined;
  /** Never set: it carries T from declaration to use. */
  readonly [valueType]?: T;
}

/** An `@injectable()` class, which is its own token. */
export type Class<T> = new (...args: never[]) => T;

/** A token, or an `@injectable()` class, which stands for its own instance. */
export type Dependency<T = unknown> = Token<T> | Class<T>;
/** The type of an `inject` object: names, each with a token or a class. */
export type Dependencies = Readonly<Record<string, Dependency>>;
/** The type of an empty `inject` object. */
export type NoDependencies = Record<never, never>;

/** The values of some dependencies, under the same names. */
export type Injected<D extends Dependencies> = {
  readonly [K in keyof D]: D[K] extends Class<infer T> ? T : D[K] extends Token<infer T> ? T : never;
};

interface Lifecycle<T> {
  /** A `singleton`, the default, is made once. A `run` value is made anew for each reconcile. */
  readonly scope?: 'singleton' | 'run';
  /**
   * Runs once everything that it depends on has started. The program is ready when every `start` has returned. It must
   * give up when the signal aborts, because stopping waits for it.
   */
  start?(this: void, value: T, signal: AbortSignal): void | Promise<void>;
  /** Runs once everything that depends on it has stopped, even if `start` failed. */
  stop?(this: void, value: T): void | Promise<void>;
  /** Declarations, such as `Permission`s, which tools read without starting anything. */
  readonly declares?: readonly object[];
}

export interface FactoryProvider<T, D extends Dependencies> extends Lifecycle<T> {
  readonly inject?: D;
  create(this: void, dependencies: Injected<D>): T;
}

/** How a token gets its value. */
export type Provider<T, D extends Dependencies = Dependencies> =
  | FactoryProvider<T, D>
  | (Lifecycle<T> & { readonly class: Class<T> })
  | (Lifecycle<T> & { readonly value: T });

/** The container's form of a provider. The last three types are only the library's. */
export type TaggedProvider = Lifecycle<unknown> & { readonly inject?: Dependencies | undefined } & (
    | { readonly type: 'value'; readonly value: unknown }
    | { readonly type: 'class'; readonly class: Class<unknown> }
    | {
        readonly type: 'factory';
        readonly create: (dependencies: Record<string, unknown>) => unknown;
        /** Makes what a run gets in place of the singleton. */
        readonly inRun?: (singleton: unknown, run: never) => unknown;
      }
    | { readonly type: 'currentRun' }
    | { readonly type: 'runFactory' }
    | { readonly type: 'dependencyLister'; readonly of?: Dependency | undefined }
  );

function tag(given: Provider<unknown>): TaggedProvider {
  const provider = { ...given };
  // A provider may be an instance of a class, whose methods a spread does not copy.
  for (const name of ['create', 'start', 'stop']) {
    const method: unknown = Reflect.get(given, name);
    if (typeof method === 'function') Reflect.set(provider, name, method.bind(given));
  }
  if ('value' in provider) return { ...provider, type: 'value', inject: undefined };
  if ('class' in provider) return { ...provider, type: 'class' };
  return { ...provider, type: 'factory' } as TaggedProvider;
}

/** A token with its provider: one part of a program. */
export interface Provision<T = unknown> {
  /** @internal */
  readonly token: Dependency<T>;
  /** @internal */
  readonly provider: TaggedProvider;
  /**
   * The controller that this is or serves. `--disable-controllers` leaves out every provision with that name.
   * @internal
   */
  readonly controller?: string;
  /**
   * What takes its place when its controller is disabled.
   * @internal
   */
  readonly whenDisabled?: Provision;
  /** Never set. The other members are internal, and an interface without members would accept any value. */
  readonly [providedType]?: T;
}

/** Provisions, in lists nested to any depth. */
export type Part = Provision | readonly Part[];

export function flattenParts(part: Part): Provision[] {
  if (Array.isArray(part)) return (part as readonly Part[]).flatMap(flattenParts);
  if (isRecord(part) && 'token' in part && part.token) return [part as Provision];
  throw new KeelsonError(
    'A part of a program must be a controller, a webhook, provide(token, …) or a list of those. ' +
      'If one is undefined, check for modules that import each other.',
  );
}

/** What the provisions of a part declare themselves, without what the tokens that they inject declare. */
export function declarationsOf(part: Part): object[] {
  return flattenParts(part).flatMap(({ provider }) => provider.declares ?? []);
}

let serial = 0;
const identities = new WeakMap<object, number>();

/** A string that is unique to one object or function, for use in keys. */
export function identityOf(object: object | undefined): string {
  if (!object) return '';
  if (!identities.has(object)) identities.set(object, ++serial);
  return `#${identities.get(object)}`;
}

/**
 * Makes a token that equals no other. Without a provider here, each program that needs it must `provide` it.
 *
 * @example
 * ```ts
 * const visits = token('visits', { create: () => new Map<string, number>() });
 * ```
 */
export function token<T, D extends Dependencies = NoDependencies>(name: string, fallback?: Provider<T, D>): Token<T> {
  return sharedToken(name, [{}], fallback);
}

function formatKeyItem(item: unknown): string {
  if (Array.isArray(item)) return `[${item.map(formatKeyItem).join()}]`;
  if (isToken(item)) return `<${item.id}>`;
  return item === Object(item) ? identityOf(item as object) : String(JSON.stringify(item));
}

/**
 * Makes a token that equals every other with this name and key, so that a function such as `lister(Kind)` can be called
 * wherever its value is needed. Tokens, arrays and primitives in the key are compared by value, all else by identity.
 *
 * @example
 * ```ts
 * // However often this is called with one kind, the program makes one counter for it.
 * function counter(kind: Kind): Token<() => number> {
 *   const cache = informer(kind, { metadataOnly: true });
 *   return sharedToken(`counter(${kind.plural})`, [cache], {
 *     inject: { cache },
 *     create: (given) => () => given.cache.size,
 *   });
 * }
 * ```
 */
export function sharedToken<T, D extends Dependencies = NoDependencies>(
  name: string,
  key: readonly unknown[],
  fallback?: Provider<T, D>,
): Token<T> {
  return { name, id: name + formatKeyItem(key), fallback: fallback && tag(fallback as Provider<unknown>) };
}

export function builtInToken<T>(name: string, fallback: TaggedProvider): Token<T> {
  return { ...token<T>(name), fallback };
}

/** Lists the singletons that whoever injects this depends on, directly or not, other than only through `except`. */
export const neededValues: Token<(except?: Dependency) => unknown[]> = builtInToken('', { type: 'dependencyLister' });

export function isToken(value: unknown): value is Token<unknown> {
  return isRecord(value) && 'id' in value && 'fallback' in value;
}

/** A token for a value that is given either outright or as a token. */
export function asToken<T>(value: T | Token<T>): Token<T> {
  return isToken(value) ? (value as Token<T>) : token('', { value });
}

/** One singleton that holds the values of several tokens, under the same names. */
export function combineTokens<D extends Dependencies>(dependencies: D | undefined): Token<Injected<D>> {
  return token<Injected<D>, D>('', { inject: dependencies, create: (values) => values });
}

/** Says how a token gets its value in one program. Of several provisions for a token, the last wins. */
export function provide<T, D extends Dependencies = NoDependencies>(
  target: Dependency<T>,
  provider: Provider<NoInfer<T>, D>,
): Provision<T> {
  return { token: target, provider: tag(provider as Provider<unknown>) };
}

/** The type of a constructor parameter or a property. The compiler does not show us those that are private. */
type Declared<Target, Key, Index> = Index extends number
  ? Target extends abstract new (...args: infer Parameters) => unknown
    ? Parameters[Index]
    : unknown
  : Key extends keyof Target
    ? Target[Key]
    : unknown;

/** No class matches this type. It exists so that its name appears in the compiler's error. */
interface WrongTypeForToken<Gives> {
  readonly tokenGives: Gives;
}

/** A decorator that compiles only on a parameter or a property which can hold a T. */
export type Injects<T> = <
  Target extends object,
  Key extends string | symbol | undefined,
  Index extends number | undefined = undefined,
>(
  target: [T] extends [Declared<Target, Key, Index>] ? Target : WrongTypeForToken<T>,
  key: Key,
  index?: Index,
) => void;

/** Marks a constructor parameter or a property of an `@injectable()` class. */
export function inject<T>(dependency: Dependency<T>): Injects<T> {
  return inversifyInject(dependency as Class<unknown>) as Injects<T>;
}
