import { Rollout } from './cache/kinds.js';
import { cacheSuite } from './cache/suite.js';

export default cacheSuite(Rollout, 'Cache 10,000 custom resources', { cpu: 0.7, rss: 0.6 });
