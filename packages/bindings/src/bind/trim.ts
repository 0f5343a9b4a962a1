import { isRecord, type Frozen, type KubeObject } from '@keelson/kube';
import { lastAppliedPath } from './manifest.js';
import { getIn, isBlank, setIn, type Path } from './path.js';
import { expand } from './pattern.js';
import { readStored } from './record.js';
import { defaultShape, type WorkloadShape } from './shape.js';

/** Stands for the dropped fields of an object, so that it never looks like one that the user left empty. */
const TRIMMED = 'keelson.dev/trimmed';

/**
 * The metadata of a workload and the parts that `bind` reads, for a cache. It lacks the manifest, so write only what
 * `bind` makes of the whole.
 */
export function trim<T extends Frozen<KubeObject>>(workload: T, shape: WorkloadShape = defaultShape(workload)): T {
  const { record, ledger, shape: recordedShape } = readStored(workload, shape);
  const entries = [record, ledger].flatMap((source) => Object.values(source?.bindings ?? {}).flat());
  const sidecars = new Set<unknown>(entries.flatMap(([type, key]) => (type === 'sidecar' ? [key] : [])));

  const paths: Path[] = [['apiVersion'], ['kind'], ['metadata']];
  for (const { annotations, volumes, containers, sidecars: ordinary, nativeSidecars } of new Set([
    shape,
    recordedShape,
  ])) {
    paths.push(annotations, volumes);
    for (const list of [ordinary, nativeSidecars]) if (list) paths.push([...list, 0, 'name']);
    for (const { path, name, env, volumeMounts } of containers) {
      // A filter can read any field.
      if (typeof path === 'string')
        paths.push(...Object.keys(workload).flatMap((key) => (key === 'status' ? [] : [[key]])));
      for (const base of expand(workload, path)) {
        const isOurs = name && sidecars.has(getIn(workload, [...base, ...name]));
        for (const field of isOurs ? [[]] : [name, env, volumeMounts]) if (field) paths.push([...base, ...field]);
      }
    }
  }
  const trimmed = setIn(pick(workload, paths, 0), ['metadata', 'managedFields'], undefined);
  // Emptied rather than removed, since `bind` tells an empty map from a full one.
  return (getIn(trimmed, lastAppliedPath) ? setIn(trimmed, lastAppliedPath, '') : trimmed) as T;
}

function pick(node: unknown, paths: readonly Path[], depth: number): unknown {
  if (typeof node !== 'object' || isBlank(node) || paths.some((path) => path.length === depth)) return node;
  const below = (step: string | number): Path[] => paths.filter((path) => path[depth] === step);
  if (!isRecord(node)) return (node as unknown[]).map((item, index) => pick(item, below(index), depth + 1));
  const fields = Object.entries(node).flatMap(([key, value]) => {
    const wanted = below(key);
    return wanted.length > 0 ? [[key, pick(value, wanted, depth + 1)]] : [];
  });
  const dropped = depth > 0 && fields.length < Object.keys(node).length;
  return Object.fromEntries(dropped ? [...fields, [TRIMMED, true]] : fields);
}
