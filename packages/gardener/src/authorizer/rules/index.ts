export { SEED_USER_PREFIX, SEEDS_GROUP } from '../graph/names.js';
export { decide, type Review } from './decide.js';
