export { genCommand } from './gen-command.js';
