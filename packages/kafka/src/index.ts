/** @internal */
export { kafkaControllers } from './controllers.js';
/** @internal */
export { Broker, Trigger } from './kinds/index.js';
