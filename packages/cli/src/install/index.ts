export { installProgram, type InstalledProgram, type InstallOptions } from './install-program.js';
