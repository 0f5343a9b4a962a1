export { kafkaControllers } from './controllers.js';
export { Broker, Trigger } from './kinds/index.js';
