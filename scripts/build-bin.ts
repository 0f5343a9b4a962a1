import { binaryNames, buildBinary, buildExample, exampleNames } from './binaries.js';
import { repository } from './workspace.js';

await Promise.all([...binaryNames(repository).map(buildBinary), ...exampleNames(repository).map(buildExample)]);
