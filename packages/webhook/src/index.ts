export type { AccessReview, ResourceAttributes, Verdict } from './access-review.js';
export { webhookActivity, type WebhookActivity } from './activity.js';
export { defaulting, mutating, validating } from './admitting.js';
export { authorizing, type AuthorizingOptions } from './authorizing.js';
export { configValidation } from './config-validation.js';
export { converting, type Conversion } from './converting.js';
export { webhookInstallation, type InstallOptions, type WebhookInstallation } from './installation.js';
export { webhookOptions, webhooks } from './tokens.js';
export type {
  AdmissionRequest,
  DefaultingOptions,
  MutatingOptions,
  Problem,
  ScopedKind,
  UserInfo,
  ValidatingOptions,
  WebhookOptions,
  Webhooks,
  WebhookScope,
} from './types.js';
