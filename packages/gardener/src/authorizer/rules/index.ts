export { SEED_USER_PREFIX, SEEDS_GROUP } from '../graph/names.js';
export { decide, type DecideOptions, type Decision, type Review } from './decide.js';
