export { isPodReady } from './eviction.js';
export { NotModelledError } from './failures.js';
export { parseRequest, type Route } from './route.js';
export { MemoryServer } from './server.js';
export { encodeEvent, encodeReply, isFollowedLog, streamed } from './transport.js';
export type {
  Commit,
  ContainerRequest,
  Containers,
  ExecRequest,
  MemoryEvent,
  MemoryReply,
  MemoryRequest,
  MemoryServerOptions,
  Stored,
  WatchSink,
} from './types.js';
