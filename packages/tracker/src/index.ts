export { config } from './config.js';
export { defineDuck, PodSpecable, type Duck, type Reference } from './duck.js';
export { lister, type Lister, type ListerOptions, type ReadOptions, type TrackOptions } from './lister.js';
export { lookup, type DuckKinds, type DuckLookup, type Lookup, type LookupOptions } from './lookup.js';
export { tracker, type Tracker } from './tracker.js';
