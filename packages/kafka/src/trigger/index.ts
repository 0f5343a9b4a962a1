export { triggerController } from './controller.js';
