export { AdmissionCall } from './admission/calls.js';
export { defaulting, mutating, validating } from './admission/webhooks.js';
export { AdmissionRefusal } from './admission/refusal.js';
export { scopeCheck } from './admission/scope-check.js';
export type {
  AdmissionRequest,
  Problem,
  ScopeByNamespace,
  ScopedKind,
  UserInfo,
  Webhooks,
  WebhookScope,
} from './admission/types.js';
export type { AccessReview, AccessVerdict, ResourceAttributes } from './authorization/access-review.js';
export { authorizing } from './authorization/authorizing.js';
export { converting } from './conversion/converting.js';
export { webhooks } from './tokens.js';

/** @internal */
export { configValidation } from './admission/config-validation.js';
/** @internal */
export { conversionParts } from './conversion/converting.js';
/** @internal */
export { AdmissionWebhook, ConversionWebhook } from './declarations.js';
/** @internal */
export { webhookInstallation } from './installation.js';
/** @internal */
export { webhookObserver } from './server/observer.js';
/** @internal */
export { webhookOptions } from './tokens.js';
