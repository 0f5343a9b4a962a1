export type { Projection } from './bind/index.js';
export { bindingKinds } from './binding-kinds.js';
export { defineBinding } from './define-binding.js';
export type { BindingDefinition, BindingObject } from './definition.js';
export { GoogleCloudSQLBinding, type GoogleCloudSQLBindingSpec } from './generated/google-cloud-sql-binding.js';
