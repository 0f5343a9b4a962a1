export { contract } from './contract.js';
export { ContractFullError, ResourceMissingError } from './errors.js';
export type { DialectedFilter, Egress, EgressConfig, Ingress, Resource, SenderPolicy } from './messages.js';
export { contractGeneration, contractKeeper } from './keeper.js';
