export { contract, type Contract } from './contract.js';
export { ContractFullError, ResourceMissingError } from './errors.js';
export type { DialectedFilter, Egress, EgressConfig, Ingress, Reference, Resource } from './messages.js';
export { contractGeneration, contractKeeper } from './keeper.js';
