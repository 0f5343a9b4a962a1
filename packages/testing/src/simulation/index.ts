export { SimulationError } from './error.js';
export type {
  FaultKind,
  Invariant,
  OutsideOptions,
  Scenario,
  SimulatedState,
  SimulateOptions,
  SimulationCheck,
  SimulationResult,
} from './options.js';
export { simulate } from './simulate.js';
