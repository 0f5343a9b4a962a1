export {
  created,
  deleted,
  objectOf,
  updated,
  type ExpectedChange,
  type ExpectedEvent,
  type ExpectedRun,
  type InjectedFailure,
  type Row,
} from './row.js';
export { runRow } from './run-row.js';
