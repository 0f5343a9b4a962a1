export { seedAuthorizer } from './authorizer/index.js';
export * from './kinds/index.js';
export { bindingControllers } from './bindings/index.js';
