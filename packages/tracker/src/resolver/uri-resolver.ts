import { token, type Resource, type Token } from '@keelson/injection';
import { formatKey, KeelsonError, KindNotServedError, type Frozen, type Kind, type ObjectKey } from '@keelson/kube';
import { Service } from '@keelson/kube/kinds';
import { lookup, UndeclaredKindError, type DuckLookup, type LookupOptions } from '../lookup.js';
import { Addressable, type Address } from './addressable.js';
import { clusterDomain } from './cluster-domain.js';
import { destinationProblems, isAbsoluteUrl, type Destination, type DestinationRef } from './destination.js';

/** A destination has no address. Retrying will not help, and is not needed: the key runs again when that may change. */
export class DestinationError extends KeelsonError {
  override readonly name = 'DestinationError';
  /** Can be used as a condition's reason. `NotFound` covers a kind that is not installed. */
  readonly reason: 'InvalidDestination' | 'NotFound' | 'NoAddress';

  constructor(reason: DestinationError['reason'], message: string, options?: ErrorOptions) {
    super(message, options);
    this.reason = reason;
  }
}

/** Turns Knative's `Destination` into an address, and runs the key again when that changes. */
export interface UriResolver {
  /**
   * The address of a destination that `parent` holds. The key runs again when the address appears, changes or goes.
   * Rejects with a `DestinationError`, or as a lookup does if the kind is forbidden or slow.
   *
   * @param path Where the destination is in `parent`, for messages.
   */
  resolve(
    destination: Destination | undefined,
    parent: { readonly metadata: Pick<ObjectKey, 'namespace'> },
    path?: string,
  ): Promise<Address>;
}

/** Gives the address of a reference, whose namespace is filled in, or nothing to leave it to the next resolver. */
export type CustomResolver = (ref: DestinationRef) => Address | undefined | Promise<Address | undefined>;

export interface UriResolverOptions extends Pick<LookupOptions<Addressable, Addressable, never>, 'watch' | 'cluster'> {
  /** The Addressable kinds that references may name, besides Service. RBAC rules are made for these. */
  readonly kinds?: readonly Resource[];
  /** Also read any other kind that an operator has granted. */
  readonly otherKinds?: boolean;
  /** Lets a reference name another namespace than its parent's. */
  readonly crossNamespace?: boolean;
  /** Asked first, in order. One with `scope: 'run'` can inject listers, and its reads are tracked. */
  readonly resolvers?: readonly Token<CustomResolver>[];
}

interface ResolverContext {
  readonly targets: DuckLookup<Addressable>;
  readonly domain: string;
  readonly custom: readonly CustomResolver[];
  readonly crossNamespace: boolean | undefined;
}

const describe = (ref: DestinationRef): string => `${ref.kind} ${formatKey(ref)} (${ref.apiVersion})`;

/** Objects are not validated against a duck type, so `addresses` may be of any type. */
function addressesOf({ status }: Frozen<Addressable>): Frozen<Partial<Address>>[] {
  const listed: readonly Frozen<Partial<Address>>[] = Array.isArray(status?.addresses) ? status.addresses : [];
  return (listed.length > 0 ? listed : [status?.address]).filter((address) => !!address);
}

class TrackedResolver implements UriResolver {
  readonly #context: ResolverContext;

  constructor(context: ResolverContext) {
    this.#context = context;
  }

  async resolve(
    destination: Destination | undefined,
    { metadata: { namespace } }: { readonly metadata: Pick<ObjectKey, 'namespace'> },
    path = 'destination',
  ): Promise<Address> {
    const problems = destinationProblems(destination, {
      path,
      namespace,
      crossNamespace: this.#context.crossNamespace,
    });
    if (!destination || problems.length > 0) {
      throw new DestinationError('InvalidDestination', problems.map((one) => `${one.path} ${one.message}.`).join(' '));
    }
    const { uri = '' } = destination;
    const ref = destination.ref as DestinationRef | undefined;
    const target = ref
      ? await this.#addressOf({ ...ref, namespace: ref.namespace || namespace }, !!destination.CACerts, path)
      : { url: uri };
    const CACerts = destination.CACerts || target.CACerts;
    const audience = destination.audience || target.audience;
    return {
      ...(target.name && { name: target.name }),
      url: ref && uri ? new URL(uri, target.url).href : target.url,
      ...(CACerts && { CACerts }),
      ...(audience && { audience }),
    };
  }

  async #addressOf(ref: DestinationRef, secure: boolean, path: string): Promise<Address> {
    const address = (await this.#askCustom(ref)) ?? (await this.#read(ref, secure, path));
    if (isAbsoluteUrl(address.url)) return { ...address, url: address.url };
    const problem = address.url ? 'has an address that is not a URL with a scheme and a host' : 'has no address yet';
    throw new DestinationError('NoAddress', `${describe(ref)} ${problem}. Check its status, and its controller.`);
  }

  async #askCustom(ref: DestinationRef): Promise<Address | undefined> {
    for (const resolver of this.#context.custom) {
      const address = await resolver(ref);
      if (address) return address;
    }
    return undefined;
  }

  async #read(ref: DestinationRef, secure: boolean, path: string): Promise<Partial<Address>> {
    const { targets, domain } = this.#context;
    let kind: Kind;
    let addresses: Partial<Address>[] | undefined;
    try {
      kind = await targets.kindOf(ref);
      if (kind.namespaced && !ref.namespace)
        throw new DestinationError('InvalidDestination', `${path}.ref.namespace is required for a ${ref.kind}.`);
      const { apiVersion, namespace, name } = ref;
      addresses = await targets.get({ apiVersion, kind: ref.kind, namespace, name }, { select: addressesOf });
    } catch (cause) {
      if (cause instanceof KindNotServedError) throw new DestinationError('NotFound', cause.message, { cause });
      if (cause instanceof UndeclaredKindError)
        throw new DestinationError('InvalidDestination', cause.message, { cause });
      throw cause;
    }
    if (!addresses) {
      throw new DestinationError('NotFound', `${describe(ref)} does not exist. Create it, or correct ${path}.ref.`);
    }
    if (kind.group === '' && kind.kind === 'Service') {
      return { url: `${secure ? 'https' : 'http'}://${ref.name}.${ref.namespace}.svc.${domain}` };
    }
    if (!ref.address || addresses.length === 0) return addresses[0] ?? {};
    const named = addresses.find(({ name }) => name === ref.address);
    if (named) return named;
    const names = addresses.flatMap(({ name }) => name ?? []);
    const fix =
      names.length > 0 ? `Set ${path}.ref.address to one of: ${names.join(', ')}` : `Remove ${path}.ref.address`;
    throw new DestinationError('NoAddress', `${describe(ref)} has no address named "${ref.address}". ${fix}.`);
  }
}

/**
 * Turns destinations into addresses, by tracked reads that watch only the objects that are named.
 *
 * @example
 * ```ts
 * // With `inject: { uris: uriResolver({ kinds: [{ group: 'eventing.knative.dev', plural: 'brokers' }] }) }`:
 * const { url } = await uris.resolve({ ref: { apiVersion: 'eventing.knative.dev/v1', kind: 'Broker', name } }, parent);
 * ```
 */
export function uriResolver(options: UriResolverOptions = {}): Token<UriResolver> {
  const { kinds = [], resolvers = [], crossNamespace, ...reading } = options;
  const custom = token('', {
    scope: 'run',
    inject: Object.fromEntries(resolvers.map((resolver, index) => [`resolvers[${index}]`, resolver])),
    create: (given) => Object.values(given),
  });
  const targets = lookup(Addressable, { ...reading, kinds: [Service, ...kinds] });
  return token('uriResolver', {
    scope: 'run',
    inject: { targets, custom, domain: clusterDomain },
    create: (given): UriResolver => new TrackedResolver({ ...given, crossNamespace }),
  });
}
