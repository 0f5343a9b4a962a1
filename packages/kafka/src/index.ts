export { Broker, Trigger } from './kinds/index.js';
