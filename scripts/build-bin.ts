import { binaryNames, buildBinary } from './binaries.js';
import { repository } from './workspace.js';

await Promise.all(binaryNames(repository).map(buildBinary));
