export { renderCommand, type RenderCommandOptions } from './command.js';
