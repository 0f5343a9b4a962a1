export { contract } from './contract.js';
export { ContractFullError, ResourceMissingError } from './errors.js';
export type { DialectedFilter, Egress, EgressConfig } from './messages.js';
export { contractGeneration, contractKeeper } from './keeper.js';
