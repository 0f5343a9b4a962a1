export { bind, gainsFirstBinding } from './bind.js';
export { parseJson } from './json.js';
export { patchManager } from './managers.js';
export { bindingId, hasSameEntries, ledgerAnnotation, readRecord, recordAnnotation } from './record.js';
export type { WorkloadShape } from './shape.js';
export type { Binding, BindResult, Footprint, ItemPattern, Projection, RecordedBinding } from './types.js';
export { trim } from './trim.js';
