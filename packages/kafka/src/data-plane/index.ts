export { volumeGeneration } from './volume-generation.js';
