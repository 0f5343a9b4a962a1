export { config } from './config.js';
export { defineDuck, PodSpecable, type Duck, type Reference } from './duck.js';
export type { DependencyView } from './explain.js';
export { lister, type Lister, type ListerOptions, type ReadOptions, type TrackOptions } from './lister.js';
export { lookup, type DuckKinds, type DuckLookup, type Lookup, type LookupOptions } from './lookup.js';
export { tracker, type Tracker } from './tracker.js';
export { KResource, readinessOf, type Condition } from './k-resource.js';
export { Addressable, type Address } from './resolver/addressable.js';
export { clusterDomain } from './resolver/cluster-domain.js';
export {
  destinationProblems,
  type Destination,
  type DestinationRef,
  type DestinationRules,
} from './resolver/destination.js';
export {
  DestinationError,
  uriResolver,
  type CustomResolver,
  type UriResolver,
  type UriResolverOptions,
} from './resolver/uri-resolver.js';
