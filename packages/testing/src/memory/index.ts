export { NotModelledError } from './failures.js';
export { parseRequest, type Route } from './route.js';
export { MemoryServer } from './server.js';
export { encodeEvent, encodeReply } from './transport.js';
export type {
  Admission,
  AdmissionAttempt,
  Commit,
  GarbageStep,
  MemoryEvent,
  MemoryReply,
  MemoryRequest,
  MemoryServerOptions,
  MemoryWatch,
  Review,
  Stored,
  WatchSink,
} from './types.js';
