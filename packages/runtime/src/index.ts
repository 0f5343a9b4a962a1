export { program } from './define-program.js';
export { flag } from './flag.js';
export { main } from './main.js';
export { metrics, type Metrics } from './metrics/registry.js';
export { outlineOf, type Outline, type OutlinedRule } from './outline.js';
export type { Program, ProgramOptions } from './program.js';
export { remoteCluster, type RemoteCluster } from './remote-cluster.js';
export { AggregatedRole, OptionalGrant } from './roles.js';
export { start, type RunningProgram, type StartOptions } from './start.js';
