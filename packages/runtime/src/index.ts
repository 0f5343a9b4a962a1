export { program } from './define-program.js';
export { flag, listFlag } from './flag.js';
export { fromFlags } from './from-flags.js';
export { localNamespace } from './local.js';
export { main } from './main.js';
export { page } from './page.js';
export type { Program } from './program.js';
export { remoteCluster, type RemoteCluster } from './remote-cluster.js';
export { AggregatedRole, OptionalGrant, UserAccess } from './roles.js';
export { start, type RunningProgram, type StartOptions } from './start.js';

/** @internal */
export { crdsOf, INSTALLED_BY, NEVER_PRUNED } from './crds.js';
/** @internal */
export { outlineFor, type Outline, type OutlinedRule } from './outline.js';
/** @internal */
export { parseCommandLine } from './command-line.js';
/** @internal */
export { planFor } from './start.js';
