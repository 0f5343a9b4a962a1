import { Deployment } from '@keelson/kube/kinds';
import { cacheSuite } from './cache/suite.js';

export default cacheSuite(Deployment, 'Cache 10,000 Deployments, which Go reads as protobuf', { cpu: 1.2, rss: 0.7 });
