import { formatKey, isRecord, jsonEqual, parseApiVersion, type Frozen, type KubeObject } from '@keelson/kube';
import { structuredPatch } from 'diff';
import { stringify } from 'yaml';

type AnyObject = Frozen<KubeObject>;

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** `ConfigMap shop/prices`. */
export const describeObject = ({ kind, metadata }: AnyObject): string => `${kind} ${formatKey(metadata)}`;

/** The same for every version of one object, and different for kinds of one name in two groups. */
export const identify = (object: AnyObject): string =>
  `${parseApiVersion(object.apiVersion).group} ${describeObject(object)}`;

/** Equal values get equal masks, so a diff still shows which of them differ. */
function masked(object: AnyObject | undefined, seen: unknown[]): unknown {
  if (object?.kind !== 'Secret' || object.apiVersion !== 'v1') return object;
  const mask = (value: unknown): string =>
    `(hidden value ${seen.includes(value) ? seen.indexOf(value) + 1 : seen.push(value)})`;
  const maskAll = (values: unknown): unknown =>
    isRecord(values) ? Object.fromEntries(Object.entries(values).map(([key, value]) => [key, mask(value)])) : values;
  const { data, stringData } = object as { data?: unknown; stringData?: unknown };
  const { annotations } = object.metadata;
  const applied = annotations?.[LAST_APPLIED];
  const metadata = {
    ...object.metadata,
    ...(applied && { annotations: { ...annotations, [LAST_APPLIED]: mask(applied) } }),
  };
  return { ...object, metadata, data: maskAll(data), stringData: maskAll(stringData) };
}

const toYaml = (value: unknown): string =>
  value === undefined ? '' : stringify(value, { sortMapEntries: true, lineWidth: 0, aliasDuplicateObjects: false });

/** A diff of two values as YAML, in which `-` is expected and `+` is actual. */
export function diffValues(expected: unknown, actual: unknown): string {
  const { hunks } = structuredPatch('', '', toYaml(expected), toYaml(actual), '', '', { context: 4 });
  return hunks.map(({ lines }) => lines.map((line) => `  ${line[0]} ${line.slice(1)}`).join('\n')).join('\n    …\n');
}

/** One entry for each object that differs, is missing or is extra. It names the object, and hides a Secret's values. */
export function diffObjects(expected: readonly AnyObject[], actual: readonly AnyObject[]): string[] {
  const wanted = new Map(expected.map((object) => [identify(object), object]));
  const found = new Map(actual.map((object) => [identify(object), object]));
  return [...new Map([...wanted, ...found])].flatMap(([id, object]) => {
    const [before, after] = [wanted.get(id), found.get(id)];
    if (jsonEqual(before, after)) return [];
    const seen: unknown[] = [];
    const verdict = before && after ? 'differs (- expected, + actual)' : before ? 'is missing' : 'is not expected';
    return `${describeObject(object)} ${verdict}:\n${diffValues(masked(before, seen), masked(after, seen))}`;
  });
}
