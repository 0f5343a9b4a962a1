export { triggerController } from './controller.js';
export { oidcGrant } from './identity.js';
