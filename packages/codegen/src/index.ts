export { genCommand } from './gen-command.js';
export { buildCommand } from './build-command.js';
