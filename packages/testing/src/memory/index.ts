export { NotModelledError } from './failures.js';
export { parseRequest, type Route } from './route.js';
export { MemoryServer } from './server.js';
export { encodeEvent, encodeReply } from './transport.js';
export type {
  Commit,
  MemoryEvent,
  MemoryReply,
  MemoryRequest,
  MemoryServerOptions,
  Stored,
  WatchSink,
} from './types.js';
