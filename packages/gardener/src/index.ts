/** @internal */
export { seedAuthorizer } from './authorizer/index.js';
/** @internal */
export {
  CredentialsBinding,
  InternalSecret,
  Quota,
  SecretBinding,
  Shoot,
  WorkloadIdentity,
  gardenerKinds,
} from './kinds/index.js';
/** @internal */
export { bindingControllers } from './bindings/index.js';
