import { isRecord, ownValue, thaw } from '@keelson/kube';
import jsonPatch, { type Operation } from 'fast-json-patch';
import { badRequest, failure } from './failures.js';
import { mapFields, setField } from './fields.js';

export function mergePatch(target: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch;
  const base = isRecord(target) ? target : {};
  const merged = mapFields(base, (value, key) => (patch[key] === null ? undefined : value));
  for (const key of Object.keys(patch)) {
    if (patch[key] !== null) setField(merged, key, mergePatch(ownValue(base, key), patch[key]));
  }
  return merged;
}

/** The server's library departs from the RFC: a missing member of an object can be replaced, and equals null. */
function lenient(document: unknown, operation: Operation): Operation {
  if (operation.op !== 'replace' && operation.op !== 'test') return operation;
  const { path } = operation;
  const parent: unknown = path && jsonPatch.getValueByPointer(document, path.slice(0, path.lastIndexOf('/')));
  if (!isRecord(parent) || jsonPatch.getValueByPointer(document, path) !== undefined) return operation;
  if (operation.op === 'replace') return { ...operation, op: 'add' };
  return operation.value === null ? { op: '_get', path: '', value: undefined } : operation;
}

export function applyJsonPatch(target: unknown, patch: unknown): unknown {
  if (!Array.isArray(patch)) throw badRequest('a JSON patch must be a list of operations');
  let document = thaw(target);
  try {
    for (const operation of thaw(patch) as Operation[]) {
      document = jsonPatch.applyOperation(document, lenient(document, operation), true).newDocument;
    }
  } catch {
    throw failure(422, 'Invalid', 'the server rejected our request due to an error in our request');
  }
  return document;
}
