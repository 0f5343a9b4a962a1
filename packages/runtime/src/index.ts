export { flag } from './flag.js';
export { main } from './main.js';
export { program, type Program, type ProgramOptions } from './program.js';
export { start, type RunningProgram, type StartOptions } from './start.js';
